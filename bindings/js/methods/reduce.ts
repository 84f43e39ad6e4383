import {
  type Dims,
  flag,
  type Optional,
  type Options,
  optionalDimList,
  optionalInteger,
  options,
  real,
} from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** With `keepDim`, the reduced dims stay, with size 1. */
export type ReduceOptions = Options<{ keepDim: boolean }>;

/** The sum of squares is divided by the count less `correction`, which is 1 by default. */
export type SpreadOptions = Options<{ keepDim: boolean; correction: number }>;

const keepDimOf = (settings: ReduceOptions): number => flag(options(settings, ["keepDim"]).keepDim, "keepDim");

function spreadOf(settings: SpreadOptions) {
  const { keepDim, correction } = options(settings, ["keepDim", "correction"]);
  return [flag(keepDim, "keepDim"), real(correction, "correction", 1)] as const;
}

declare module "../core/tensor.js" {
  interface Tensor extends ReduceMethods {}
}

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
   * The product over `dims`, or over all. Integers and `bool` give `int64`.
   *
   * @example
   * ```ts
   * tensor([2, 3, 4]).prod().item(); // 24
   * ```
   */
  prod(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.prod(handle(this), optionalDimList(dims), keepDimOf(settings)));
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

  /**
   * Whether any element is nonzero, over `dims` or over all.
   *
   * @example
   * ```ts
   * tensor([[0, 1], [0, 0]]).any(1).toArray(); // [true, false]
   * ```
   */
  any(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.any(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * Whether every element is nonzero, over `dims` or over all.
   *
   * @example
   * ```ts
   * tensor([1, 2]).gt(0).all().item(); // true
   * ```
   */
  all(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.all(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * `log(sum(exp(x)))` over `dims`, or over all, without overflow.
   *
   * @example
   * ```ts
   * tensor([1000, 1000]).logSumExp().item(); // 1000.693
   * ```
   */
  logSumExp(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.logSumExp(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * The variance over `dims`, or over all. It stays accurate under a large mean.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).variance().item(); // 1
   * ```
   */
  variance(this: Tensor, dims?: Optional<Dims>, settings?: SpreadOptions): Tensor {
    return result(core.variance(handle(this), optionalDimList(dims), ...spreadOf(settings)));
  }

  /**
   * The standard deviation over `dims`, or over all.
   *
   * @example
   * ```ts
   * tensor([1, 5]).std(0, { correction: 0 }).item(); // 2
   * ```
   */
  std(this: Tensor, dims?: Optional<Dims>, settings?: SpreadOptions): Tensor {
    return result(core.standardDeviation(handle(this), optionalDimList(dims), ...spreadOf(settings)));
  }

  /**
   * The vector `p`-norm over `dims`, or over all. `p` is 2 by default, and may be 0 or infinite.
   *
   * @example
   * ```ts
   * tensor([3, -4]).norm().item(); // 5
   * ```
   */
  norm(this: Tensor, dims?: Optional<Dims>, settings?: Options<{ p: number; keepDim: boolean }>): Tensor {
    const { p, keepDim } = options(settings, ["p", "keepDim"]);
    return result(core.norm(handle(this), optionalDimList(dims), flag(keepDim, "keepDim"), real(p, "p", 2)));
  }

  /**
   * The `int32` position of the first largest value along `dim`, or in the flattened tensor.
   *
   * @example
   * ```ts
   * tensor([[1, 5], [4, 3]]).argmax(1).toArray(); // [1, 0]
   * ```
   */
  argmax(this: Tensor, dim?: Optional<number>, settings?: ReduceOptions): Tensor {
    return result(core.argmax(handle(this), optionalInteger(dim, "dim"), keepDimOf(settings)));
  }

  /**
   * The `int32` position of the first smallest value along `dim`, or in the flattened tensor.
   *
   * @example
   * ```ts
   * tensor([3, 1, 1]).argmin().item(); // 1
   * ```
   */
  argmin(this: Tensor, dim?: Optional<number>, settings?: ReduceOptions): Tensor {
    return result(core.argmin(handle(this), optionalInteger(dim, "dim"), keepDimOf(settings)));
  }

  /**
   * The middle value along `dim`, or of all; the lower one of two.
   *
   * @example
   * ```ts
   * tensor([4, 1, 3, 2]).median().item(); // 2
   * ```
   */
  median(this: Tensor, dim?: Optional<number>, settings?: ReduceOptions): Tensor {
    return result(core.median(handle(this), optionalInteger(dim, "dim"), keepDimOf(settings)));
  }

  /**
   * The `int32` number of elements that are not zero, over `dims` or over all.
   *
   * @example
   * ```ts
   * tensor([[0, 5], [7, 1]]).countNonzero(1).toArray(); // [1, 2]
   * ```
   */
  countNonzero(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.countNonzero(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * `sum`, with NaN left out.
   *
   * @example
   * ```ts
   * tensor([1, NaN, 3]).nanSum().item(); // 4
   * ```
   */
  nanSum(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.nanSum(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * `mean`, with NaN left out. It is NaN where there is nothing else.
   *
   * @example
   * ```ts
   * tensor([1, NaN, 3]).nanMean().item(); // 2
   * ```
   */
  nanMean(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.nanMean(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * `max`, with NaN left out. It is NaN where there is nothing else.
   *
   * @example
   * ```ts
   * tensor([1, NaN, 3]).nanMax().item(); // 3
   * ```
   */
  nanMax(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.nanMax(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }

  /**
   * `min`, with NaN left out. It is NaN where there is nothing else.
   *
   * @example
   * ```ts
   * tensor([1, NaN, 3]).nanMin().item(); // 1
   * ```
   */
  nanMin(this: Tensor, dims?: Optional<Dims>, settings?: ReduceOptions): Tensor {
    return result(core.nanMin(handle(this), optionalDimList(dims), keepDimOf(settings)));
  }
}
