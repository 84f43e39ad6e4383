// Takes a module's functions apart into instructions, and puts them together again.
import { CODE_SECTION, Cursor, FUNCTION_SECTION, sized, TYPE_SECTION, unsigned, withSection } from "./wasm.js";

/**
 * @typedef {object} Instruction
 * @property {number} opcode Its first byte.
 * @property {Uint8Array} bytes All of it.
 * @property {number} operandsAt Where in `bytes` its immediates start.
 * @property {number[]} operands Those immediates that are LEB numbers, read as unsigned.
 */
/** @typedef {{ paramCount: number, localTypes: number[], instructions: Instruction[] }} Body */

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

/** @param {Uint8Array} bytes @param {number} paramCount @returns {Body} */
function decodeBody(bytes, paramCount) {
  const cursor = Object.assign(new Cursor(bytes), { at: 0 });
  const runs = Array.from({ length: cursor.number() }, () => new Array(cursor.number()).fill(cursor.number()));
  const instructions = [];
  while (cursor.at < bytes.length) {
    const start = cursor.at++;
    const [numbers, rest] = immediatesOf(bytes[start], cursor);
    const operandsAt = cursor.at - start;
    const operands = [];
    while (operands.length < numbers) operands.push(cursor.number());
    cursor.at += rest;
    instructions.push({ opcode: bytes[start], bytes: bytes.subarray(start, cursor.at), operandsAt, operands });
  }
  return { paramCount, localTypes: runs.flat(), instructions };
}

/** @param {number} opcode @param {number[]} operands @returns {Instruction} */
export const instruction = (opcode, ...operands) => ({
  opcode,
  bytes: Buffer.concat([Buffer.from([opcode]), ...operands.map(unsigned)]),
  operandsAt: 1,
  operands,
});

/** @param {Body} body */
export function encodeBody({ localTypes, instructions }) {
  const starts = [...localTypes.keys()].filter((local) => localTypes[local] !== localTypes[local - 1]);
  const runs = starts.flatMap((start, run) => [(starts[run + 1] ?? localTypes.length) - start, localTypes[start]]);
  return Buffer.concat([...[starts.length, ...runs].map(unsigned), ...instructions.map(({ bytes }) => bytes)]);
}

/** Of the functions that are not imported. @param {Uint8Array} module */
export function bodiesOf(module) {
  const cursor = new Cursor(module).seek(TYPE_SECTION);
  const paramCounts = Array.from({ length: cursor.number() }, () => {
    cursor.at++;
    const [params] = [cursor.sized(), cursor.sized()];
    return params.length;
  });
  const types = Array.from({ length: cursor.seek(FUNCTION_SECTION).number() }, () => cursor.number());
  cursor.seek(CODE_SECTION).number();
  return types.map((type) => decodeBody(cursor.sized(), paramCounts[type]));
}

/** @param {Uint8Array} module @param {Body[]} bodies */
export const withBodies = (module, bodies) =>
  withSection(module, CODE_SECTION, () =>
    Buffer.concat([unsigned(bodies.length), ...bodies.map((body) => sized(encodeBody(body)))]),
  );
