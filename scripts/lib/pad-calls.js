// WebKit's interpreter, as of 2.50, looks an exception's handler up by the instruction after the call that threw. A
// call just before a `try` is then taken to be inside it, so a destructor runs on what was never made, and one just
// before a `catch` to be outside. A `nop` after such calls puts both right.
import { CODE_SECTION, Cursor, sized, unsigned } from "./wasm.js";

const NOP = Buffer.from([0x01]);
const CALLS = [0x10, 0x11];
/** `try`, `catch`, `delegate` and `catch_all`. */
const HANDLER_EDGES = [0x06, 0x07, 0x18, 0x19];

const within = (/** @type {number} */ value, /** @type {number} */ first, /** @type {number} */ last) =>
  value >= first && value <= last;

/**
 * What follows an opcode, by the specification's binary format: how many LEB numbers, and then how many bytes.
 * @param {number} opcode
 * @param {Cursor} cursor Moves past a second opcode, or a list's length.
 */
function immediatesOf(opcode, cursor) {
  if ([2, 3, 4, 6, 7, 8, 9, 0x0c, 0x0d, 0x10, 0x18, 0xd0, 0xd2].includes(opcode)) return [1, 0];
  if (within(opcode, 0x20, 0x26) || within(opcode, 0x3f, 0x42)) return [1, 0];
  if (opcode === 0x11 || within(opcode, 0x28, 0x3e)) return [2, 0];
  if (opcode === 0x0e) return [cursor.number() + 1, 0];
  if (opcode === 0x1c) return [cursor.number(), 0];
  if (opcode === 0x43 || opcode === 0x44) return [0, opcode === 0x43 ? 4 : 8];
  if (opcode < 0xfc) return [0, 0];
  const second = cursor.number();
  if (opcode === 0xfc) return [second < 8 ? 0 : [8, 10, 12, 14].includes(second) ? 2 : 1, 0];
  if (opcode === 0xfe) return [second === 3 ? 1 : 2, 0];
  const hasAddress = second <= 11 || within(second, 84, 93);
  const hasLane = within(second, 21, 34) || within(second, 84, 91);
  return [hasAddress ? 2 : 0, within(second, 12, 13) ? 16 : Number(hasLane)];
}

/** @param {Uint8Array} body */
function padded(body) {
  const cursor = Object.assign(new Cursor(body), { at: 0 });
  for (let numbers = 2 * cursor.number(); numbers > 0; numbers--) cursor.number();
  const parts = [];
  let start = 0;
  while (cursor.at < body.length) {
    const opcode = body[cursor.at++];
    const [numbers, bytes] = immediatesOf(opcode, cursor);
    for (let left = numbers; left > 0; left--) cursor.number();
    cursor.at += bytes;
    if (!CALLS.includes(opcode) || !HANDLER_EDGES.includes(body[cursor.at])) continue;
    parts.push(body.subarray(start, cursor.at), NOP);
    start = cursor.at;
  }
  return Buffer.concat([...parts, body.subarray(start)]);
}

/** @param {Buffer} module */
export function padCalls(module) {
  const cursor = new Cursor(module);
  while (module[cursor.at++] !== CODE_SECTION) cursor.sized();
  const head = module.subarray(0, cursor.at);
  cursor.number();
  const bodies = Array.from({ length: cursor.number() }, () => sized(padded(cursor.sized())));
  return Buffer.concat([head, sized(Buffer.concat([unsigned(bodies.length), ...bodies])), module.subarray(cursor.at)]);
}
