// Makes the package's wasm files from a linked one. Threads need a module that asks for shared memory,
// and hosts without them need one that does not. That is one flag, so one link serves both.
import { SetupError } from "./run.js";

const IMPORT_SECTION = 2;
const [FUNCTION, MEMORY] = [0, 2];
const SHARED = 2;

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

/** An empty custom section, which bindings/js/host/builds.ts looks for. @param {string} name */
const mark = (name) => Buffer.from([0, name.length + 1, name.length, ...Buffer.from(name)]);

/**
 * @param {Uint8Array} linked
 * @param {{ isRelaxed: boolean, isShared: boolean }} build
 */
export function finishWasm(linked, { isRelaxed, isShared }) {
  const traits = [...(isRelaxed ? ["relaxed"] : []), ...(isShared ? ["threads"] : [])];
  const bytes = Buffer.concat([linked, ...["core", ...traits].map((name) => mark(`smolder.${name}`))]);
  if (!isShared) bytes[findMemory(bytes).flagsAt] &= ~SHARED;
  return { name: `${["smolder", ...traits].join("-")}.wasm`, bytes };
}
