import { flag, integer, type Optional, type Options, options } from "../core/arguments.js";
import { handle, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** Values in order, and the `int32` positions that they came from. */
export type Sorted = { values: Tensor; indices: Tensor };

/** Smallest first, unless `descending`. */
export type SortOptions = Options<{ descending: boolean }>;

const descendingOf = (settings: SortOptions): number =>
  flag(options(settings, ["descending"]).descending, "descending");

declare module "../core/tensor.js" {
  interface Tensor extends OrderMethods {}
}

export class OrderMethods {
  /**
   * The running sum along `dim`.
   *
   * @example
   * ```ts
   * tensor([2, 1, 3]).cumsum(0).toArray(); // [2, 3, 6]
   * ```
   */
  cumsum(this: Tensor, dim: number): Tensor {
    return result(core.cumsum(handle(this), integer(dim, "dim")));
  }

  /**
   * The running product along `dim`.
   *
   * @example
   * ```ts
   * tensor([2, 1, 3]).cumprod(0).toArray(); // [2, 2, 6]
   * ```
   */
  cumprod(this: Tensor, dim: number): Tensor {
    return result(core.cumprod(handle(this), integer(dim, "dim")));
  }

  /**
   * The running largest value along `dim`.
   *
   * @example
   * ```ts
   * tensor([2, 1, 3]).cummax(0).toArray(); // [2, 2, 3]
   * ```
   */
  cummax(this: Tensor, dim: number): Tensor {
    return result(core.cummax(handle(this), integer(dim, "dim")));
  }

  /**
   * The running smallest value along `dim`.
   *
   * @example
   * ```ts
   * tensor([2, 1, 3]).cummin(0).toArray(); // [2, 1, 1]
   * ```
   */
  cummin(this: Tensor, dim: number): Tensor {
    return result(core.cummin(handle(this), integer(dim, "dim")));
  }

  /**
   * Sorts along `dim`, the last by default. The sort is stable, and NaN is the largest value.
   *
   * @example
   * ```ts
   * const { values, indices } = tensor([3, 1, 2]).sort();
   * values.toArray(); // [1, 2, 3]
   * indices.toArray(); // [1, 2, 0]
   * ```
   */
  sort(this: Tensor, dim?: Optional<number>, settings?: SortOptions): Sorted {
    const [values, indices] = results(core.sort(handle(this), integer(dim, "dim", -1), descendingOf(settings)));
    return { values, indices };
  }

  /**
   * The indices of `sort`.
   *
   * @example
   * ```ts
   * tensor([3, 1, 2]).argsort(0, { descending: true }).toArray(); // [0, 2, 1]
   * ```
   */
  argsort(this: Tensor, dim?: Optional<number>, settings?: SortOptions): Tensor {
    return result(core.argsort(handle(this), integer(dim, "dim", -1), descendingOf(settings)));
  }

  /**
   * The `k` largest values along `dim`, in order; or with `largest: false`, the smallest.
   *
   * @example
   * ```ts
   * tensor([3, 1, 4]).topk(2).indices.toArray(); // [2, 0]
   * ```
   */
  topk(this: Tensor, k: number, dim?: Optional<number>, settings?: Options<{ largest: boolean }>): Sorted {
    const largest = flag(options(settings, ["largest"]).largest, "largest", true);
    const [values, indices] = results(core.topk(handle(this), integer(k, "k"), integer(dim, "dim", -1), largest));
    return { values, indices };
  }
}
