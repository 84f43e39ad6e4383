// Makes the package's wasm files from a linked one. Threads need a module that asks for shared memory,
// and hosts without them need one that does not. That is one flag, so one link serves both.
import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { SetupError } from "./run.js";

const IMPORT_SECTION = 2;
const [FUNCTION, MEMORY] = [0, 2];
const SHARED = 2;
const MARK = "smolder";

/**
 * Where the flags of the imported memory lie, and how many pages it starts with.
 * @param {Uint8Array} bytes
 */
function findMemory(bytes) {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      value |= (bytes[at] & 0x7f) << shift;
      more = bytes[at++] > 0x7f;
    }
    return value;
  };
  const skipSized = () => {
    const size = number();
    at += size;
  };
  while (bytes[at++] !== IMPORT_SECTION) skipSized();
  number();
  for (let left = number(); left > 0; left--) {
    skipSized();
    skipSized();
    const kind = bytes[at++];
    if (kind === MEMORY) return { flagsAt: at++, initialPages: number() };
    if (kind !== FUNCTION) break;
    number();
  }
  throw new SetupError("the linked module must import only functions before its memory");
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
 * The module that bindings/js/inline.ts imports in place of two files.
 * @param {Uint8Array} unshared
 * @param {Uint8Array} shared
 */
export function embed(unshared, shared) {
  const sharing = [...shared.entries()].filter(([position, value]) => value !== unshared[position]);
  const base64 = gzipSync(unshared).toString("base64");
  return `export const base64 = "${base64}", sharing = ${JSON.stringify(sharing)};`;
}
