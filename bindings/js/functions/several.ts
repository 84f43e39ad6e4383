import {
  choice,
  integer,
  type Operand,
  type Optional,
  type Options,
  operand,
  options,
  tensorHandle,
  tensorList,
} from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/**
 * Joins tensors along a dim that they have, the first by default.
 *
 * @example
 * ```ts
 * cat([tensor([1]), tensor([2, 3])]).toArray(); // [1, 2, 3]
 * ```
 */
export const cat = entry(
  "cat",
  (tensors: readonly Tensor[], dim?: Optional<number>): Tensor =>
    result(core.cat(tensorList(tensors, "tensors"), integer(dim, "dim", 0))),
);

/**
 * Joins tensors of one shape along a new dim, the first by default.
 *
 * @example
 * ```ts
 * stack([tensor([1, 2]), tensor([3, 4])], 1).toArray(); // [[1, 3], [2, 4]]
 * ```
 */
export const stack = entry(
  "stack",
  (tensors: readonly Tensor[], dim?: Optional<number>): Tensor =>
    result(core.stack(tensorList(tensors, "tensors"), integer(dim, "dim", 0))),
);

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

/**
 * Each list of coordinates, spread over the grid of them all. `"xy"` swaps the first two dims.
 *
 * @example
 * ```ts
 * meshgrid([tensor([1, 2]), tensor([3, 4])])[0].toArray(); // [[1, 1], [2, 2]]
 * ```
 */
export const meshgrid = entry(
  "meshgrid",
  (tensors: readonly Tensor[], settings?: Options<{ indexing: "ij" | "xy" }>): Tensor[] =>
    results(
      core.meshgrid(
        tensorList(tensors, "tensors"),
        choice(options(settings, ["indexing"]).indexing, "indexing", ["ij", "xy"]),
      ),
    ),
);
