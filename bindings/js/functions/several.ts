import { type Operand, operand, tensorHandle } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/**
 * `a` where the `bool` tensor `condition` is true, and `b` elsewhere, with broadcasting.
 *
 * @example
 * ```ts
 * const x = tensor([-1, 2]);
 * where(x.gt(0), x, 0).toArray(); // [0, 2]
 * ```
 */
export const where = entry(
  "where",
  (condition: Tensor, a: Operand, b: Operand): Tensor =>
    result(core.where(tensorHandle(condition, "condition"), operand(a, "a"), operand(b, "b"))),
);
