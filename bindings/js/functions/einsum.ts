import { writeList } from "../core/area.js";
import { expected, tensorList } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/**
 * Einstein summation, in PyTorch's notation: a letter for each dim, `...` for dims that broadcast, and the
 * output after `->`. Operands are multiplied in pairs, the cheapest first.
 *
 * @example
 * ```ts
 * const a = tensor([[1, 2], [3, 4]]);
 * einsum("ij,jk->ki", a, a).toArray(); // [[7, 15], [10, 22]]
 * einsum("ii", a).item(); // 5
 * ```
 */
export const einsum = entry(
  "einsum",
  (equation: string, ...tensors: Tensor[]): Tensor => {
    if (typeof equation !== "string") expected("the equation", 'a string such as "ij,jk->ik"', equation);
    const codes = Array.from(equation.replace(/\s/g, ""), (character) => character.charCodeAt(0));
    return result(core.einsum(writeList(codes), tensorList(tensors, "the operands")));
  },
  Infinity,
);
