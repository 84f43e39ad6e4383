// Makes the package's wasm files from a linked one. Threads need a module that asks for shared memory,
// and hosts without them need one that does not. That is one flag, so one link serves both.
import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { SetupError } from "./run.js";

export const TYPE_SECTION = 1;
const IMPORT_SECTION = 2;
export const FUNCTION_SECTION = 3;
export const CODE_SECTION = 10;
export const DATA_SECTION = 11;
const [FUNCTION, TABLE, MEMORY] = [0, 1, 2];
const SHARED = 2;
const MARK = "smolder";
const ZOPFLI = { numiterations: 3 };

/** Reads the binary format. */
export class Cursor {
  at = 8;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  number() {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      value |= (this.bytes[this.at] & 0x7f) << shift;
      more = this.bytes[this.at++] > 0x7f;
    }
    return value;
  }

  /** A length, and a view of that many bytes. */
  sized() {
    const size = this.number();
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }

  /** Moves to the contents of a later section. @param {number} id */
  seek(id) {
    while (this.bytes[this.at++] !== id) {
      this.sized();
      if (this.at >= this.bytes.length) throw new SetupError(`the linked module has no section ${id}`);
    }
    this.number();
    return this;
  }
}

/** @param {number} value @returns {Buffer} */
export const unsigned = (value) =>
  value < 0x80 ? Buffer.from([value]) : Buffer.concat([Buffer.from([value | 0x80]), unsigned(value >> 7)]);

/** @param {Uint8Array} bytes */
export const sized = (bytes) => Buffer.concat([unsigned(bytes.length), bytes]);

/** @param {Uint8Array} module @param {number} id @param {(contents: Uint8Array) => Uint8Array} change */
export function withSection(module, id, change) {
  const cursor = new Cursor(module);
  while (module[cursor.at++] !== id) cursor.sized();
  return Buffer.concat([module.subarray(0, cursor.at), sized(change(cursor.sized())), module.subarray(cursor.at)]);
}

/**
 * The kind of each import, and where its description starts.
 * @param {Uint8Array} bytes
 */
export function importsOf(bytes) {
  const cursor = new Cursor(bytes).seek(IMPORT_SECTION);
  return Array.from({ length: cursor.number() }, () => {
    cursor.sized();
    cursor.sized();
    const kind = cursor.number();
    const { at } = cursor;
    // A function has a type; a global or a tag, two numbers; a memory, limits; a table, a type and limits.
    if (kind !== MEMORY) cursor.number();
    const flags = kind === FUNCTION ? 0 : cursor.number();
    if (kind === TABLE || kind === MEMORY) for (let limits = 1 + (flags & 1); limits > 0; limits--) cursor.number();
    return { isFunction: kind === FUNCTION, isMemory: kind === MEMORY, at };
  });
}

/**
 * Where the flags of the imported memory lie, and how many pages it starts with.
 * @param {Uint8Array} bytes
 */
function findMemory(bytes) {
  const memory = importsOf(bytes).find(({ isMemory }) => isMemory);
  if (!memory) throw new SetupError("the linked module must import its memory");
  return { flagsAt: memory.at, initialPages: Object.assign(new Cursor(bytes), { at: memory.at + 1 }).number() };
}

/** @param {Uint8Array} linked */
export const initialPagesOf = (linked) => findMemory(linked).initialPages;

/** The custom section that bindings/js/host/builds.ts reads. @param {number[]} contents */
const mark = (contents) =>
  Buffer.from([0, 1 + MARK.length + contents.length, MARK.length, ...Buffer.from(MARK), ...contents]);

/** Glue and wasm from different links do not fit, so both carry this. @param {Uint8Array[]} linked */
export const linkIdOf = (linked) => [...createHash("sha256").update(Buffer.concat(linked)).digest().subarray(0, 4)];

/**
 * @param {Uint8Array} linked
 * @param {{ isRelaxed: boolean, isShared: boolean, linkId: number[] }} build
 */
export function finishWasm(linked, { isRelaxed, isShared, linkId }) {
  const traits = [...(isRelaxed ? ["relaxed"] : []), ...(isShared ? ["threads"] : [])];
  const bytes = Buffer.concat([linked, mark([Number(isRelaxed), Number(isShared), ...linkId])]);
  if (!isShared) bytes[findMemory(bytes).flagsAt] &= ~SHARED;
  return { name: `${["smolder", ...traits].join("-")}.wasm`, bytes };
}

/**
 * The module that bindings/js/host/embedded.ts unpacks, in place of two files.
 * @param {{ bytes: Uint8Array }[]} versions The one without threads and the one with, or none for no module.
 * @param {boolean} isDraft Zopfli's gzip is 5% smaller than zlib's, but takes seconds.
 */
export async function embed(versions, isDraft) {
  if (versions.length === 0) return 'export const base64 = "", sharing = [];';
  const [unshared, shared] = versions.map(({ bytes }) => bytes);
  const sharing = [...shared.entries()].filter(([position, value]) => value !== unshared[position]);
  const gzipped = isDraft ? gzipSync(unshared) : await (await import("@gfx/zopfli")).gzipAsync(unshared, ZOPFLI);
  const base64 = Buffer.from(gzipped).toString("base64");
  return `export const base64 = "${base64}", sharing = ${JSON.stringify(sharing)};`;
}
