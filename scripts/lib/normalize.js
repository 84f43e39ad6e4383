// Rewrites a function so that it does the same, in bytes that other functions also have. gzip then saves some 4% more.
import { instruction } from "./code.js";

/** @typedef {import("./code.js").Body} Body */
/** @typedef {import("./code.js").Instruction} Instruction */

const [CATCH_ALL, LOCAL_GET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET] = [0x19, 0x20, 0x22, 0x23, 0x24];
const [FIRST_LOAD, LAST_STORE, SIMD_PREFIX] = [0x28, 0x3e, 0xfd];
const [I32, V128] = [0x7f, 0x7b];
/** The linker makes it the first global. */
const STACK_POINTER = 0;
/** Each type's locals start at a multiple of this, which is more than most functions' parameters. */
const LOCAL_GROUP = 8;

const isOnStackPointer = (/** @type {Instruction | undefined} */ given, /** @type {number} */ opcode) =>
  given?.opcode === opcode && given.operands[0] === STACK_POINTER;

/**
 * A `catch_all` runs destructors and throws again. It starts by putting the stack pointer back, which it need not: the
 * destructors then run below the frame that threw, and the `catch` that stops the exception puts the pointer back.
 * @param {Instruction[]} all
 */
function withoutStackRestores(all) {
  const restoresAt = (/** @type {number} */ at) =>
    all[at - 1]?.opcode === CATCH_ALL && all[at].opcode === LOCAL_GET && isOnStackPointer(all[at + 1], GLOBAL_SET);
  return all.filter((_, at) => !restoresAt(at) && !restoresAt(at - 1));
}

/** The alignment of a plain load or store is only a hint, of no use on x86 or 64-bit Arm. @param {Instruction} given */
function withoutAlignment(given) {
  const { opcode, operands, operandsAt } = given;
  const isAccess = opcode === SIMD_PREFIX ? operands.length === 2 : opcode >= FIRST_LOAD && opcode <= LAST_STORE;
  return isAccess ? { ...given, bytes: given.bytes.with(operandsAt, 0), operands: [0, operands[1]] } : given;
}

/**
 * Gives like locals like numbers, whatever the count of parameters, by leaving unused ones between. The frame's address
 * is first. Kernels repeat each other, so theirs follow in order of first use; other code keeps the most used first.
 * @param {Body} body
 * @returns {Body}
 */
function renumberLocals({ paramCount, localTypes, instructions }) {
  const localOf = (/** @type {Instruction} */ { opcode, operands }) =>
    opcode >= LOCAL_GET && opcode <= LOCAL_TEE && operands[0] >= paramCount ? operands[0] : -1;
  const typeOf = (/** @type {number} */ local) => localTypes[local - paramCount];
  // A prologue is `global.get`, `i32.const`, `i32.sub` and `local.tee`.
  const prologue = instructions.findIndex((given) => isOnStackPointer(given, GLOBAL_GET));
  const frame = prologue >= 0 && instructions[prologue + 3] ? localOf(instructions[prologue + 3]) : -1;
  const used = [...new Set(instructions.map(localOf))].filter((local) => local >= 0);
  if (frame >= 0 && !localTypes.includes(V128)) used.sort((a, b) => a - b);
  used.sort((a, b) => typeOf(b) - typeOf(a) || Number(b === frame) - Number(a === frame));
  /** @type {number[]} */
  const types = [];
  const numbers = new Map();
  for (const local of used) {
    const count = paramCount + types.length;
    const startsType = typeOf(local) !== types.at(-1) && !(typeOf(local) === I32 && count > LOCAL_GROUP);
    const start = startsType ? Math.max(1, Math.ceil(count / LOCAL_GROUP)) * LOCAL_GROUP : count;
    types.push(...new Array(start - count).fill(types.at(-1) ?? I32), typeOf(local));
    numbers.set(local, start);
  }
  const renumbered = (/** @type {Instruction} */ given) =>
    localOf(given) < 0 ? given : instruction(given.opcode, numbers.get(localOf(given)));
  return { paramCount, localTypes: types, instructions: instructions.map(renumbered) };
}

/** @param {Body} body */
export const normalize = (body) =>
  renumberLocals({ ...body, instructions: withoutStackRestores(body.instructions).map(withoutAlignment) });
