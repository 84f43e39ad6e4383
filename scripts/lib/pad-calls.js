// WebKit's interpreter, as of 2.50, looks an exception's handler up by the instruction after the call that threw. A
// call just before a `try` is then taken to be inside it, so a destructor runs on what was never made, and one just
// before a `catch` to be outside. A `nop` after such calls puts both right.
import { instruction } from "./code.js";

const NOP = instruction(0x01);
const CALLS = [0x10, 0x11];
/** `try`, `catch`, `delegate` and `catch_all`. */
const HANDLER_EDGES = [0x06, 0x07, 0x18, 0x19];

/** @param {import("./code.js").Body} body */
export const padCalls = (body) => ({
  ...body,
  instructions: body.instructions.flatMap((current, at, all) =>
    CALLS.includes(current.opcode) && HANDLER_EDGES.includes(all[at + 1].opcode) ? [current, NOP] : [current],
  ),
});
