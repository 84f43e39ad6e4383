import { type Dims, flag, type Optional, type Options, optionalDimList, options } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** With `keepDim`, the reduced dims stay, with size 1. */
export type ReduceOptions = Options<{ keepDim: boolean }>;

const keepDimOf = (settings: ReduceOptions): number => flag(options(settings, ["keepDim"]).keepDim, "keepDim");

export class ReduceMethods {
  /**
   * The sum over `dims`, or over all. Integers and `bool` give `int64`.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).sum(0).toArray(); // [4, 6]
   * ```
   */
  sum(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.sum(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * The mean over `dims`, or over all. Integers give `float32`.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).mean(1).toArray(); // [1.5, 3.5]
   * ```
   */
  mean(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.mean(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * The largest value over `dims`, or over all. NaN wins.
   *
   * @example
   * ```ts
   * tensor([[1, 5], [3, 4]]).max(1).toArray(); // [5, 4]
   * ```
   */
  max(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.max(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * The smallest value over `dims`, or over all. NaN wins.
   *
   * @example
   * ```ts
   * tensor([[1, 5], [3, 4]]).min().item(); // 1
   * ```
   */
  min(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.min(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }
}
