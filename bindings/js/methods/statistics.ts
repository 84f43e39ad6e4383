import { QuantileMode } from "#boundary";
import { writeList } from "../core/area.js";
import {
  enumerator,
  expected,
  flag,
  integer,
  type Operand,
  type Optional,
  type Options,
  operand,
  optionalHandle,
  optionalInteger,
  options,
  real,
} from "../core/arguments.js";
import { handle, isTensor, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

const QUANTILE_MODES = {
  linear: QuantileMode.Linear,
  lower: QuantileMode.Lower,
  higher: QuantileMode.Higher,
  nearest: QuantileMode.Nearest,
  midpoint: QuantileMode.Midpoint,
};

/** `interpolation` says what a quantile between two elements is. The default is `"linear"`. */
export type QuantileOptions = Options<{ keepDim: boolean; interpolation: keyof typeof QUANTILE_MODES }>;

/**
 * `range` is what even bins span, by default that of the values. `weights` are summed in place of ones. With
 * `density`, the area under the bins is 1.
 */
export type HistogramOptions = Options<{
  range: readonly [low: number, high: number];
  weights: Tensor;
  density: boolean;
}>;

declare module "../core/tensor.js" {
  interface Tensor extends StatisticsMethods {}
}

export class StatisticsMethods {
  /**
   * The distinct elements in sorted order, or with `dim`, the distinct slices of that dim. `inverse` tells which of
   * them each one is, and `counts` how often each occurs. No NaN equals another.
   *
   * @example
   * ```ts
   * const { values, inverse, counts } = tensor([3, 1, 3]).unique();
   * values.toArray(); // [1, 3]
   * inverse.toArray(); // [1, 0, 1]
   * counts.toArray(); // [1, 2]
   * ```
   */
  unique(this: Tensor, settings?: Options<{ dim: number }>): { values: Tensor; inverse: Tensor; counts: Tensor } {
    const dim = optionalInteger(options(settings, ["dim"]).dim, "dim");
    const [values, inverse, counts, firsts] = results(core.unique(handle(this), dim));
    firsts.dispose();
    return { values, inverse, counts };
  }

  /**
   * How often each whole number from 0 on occurs in this vector of integers, or the sum of its `weights`.
   *
   * @example
   * ```ts
   * tensor([0, 2, 2], { dtype: "int32" }).bincount({ minLength: 4 }).toArray(); // [1, 0, 2, 0]
   * ```
   */
  bincount(this: Tensor, settings?: Options<{ weights: Tensor; minLength: number }>): Tensor {
    const { weights, minLength } = options(settings, ["weights", "minLength"]);
    return result(core.bincount(handle(this), optionalHandle(weights, "weights"), integer(minLength, "minLength", 0)));
  }

  /**
   * Counts all elements into a number of even `bins`, 100 by default, or between the edges given. A bin holds its
   * lower edge, and the last one its upper edge too. As in PyTorch, the counts are floats.
   *
   * @example
   * ```ts
   * const { counts, edges } = tensor([0, 1, 1, 4]).histogram(2);
   * counts.toArray(); // [3, 1]
   * edges.toArray(); // [0, 2, 4]
   * ```
   */
  histogram(
    this: Tensor,
    bins?: Optional<number | Tensor>,
    settings?: HistogramOptions,
  ): { counts: Tensor; edges: Tensor } {
    const { range, weights, density } = options(settings, ["range", "weights", "density"]);
    const hasEdges = isTensor(bins);
    if (range != null && (hasEdges || !Array.isArray(range) || range.length !== 2))
      expected("range", "[low, high], for a number of bins", range);
    const [counts, edges] = results(
      core.histogram(
        handle(this),
        hasEdges ? handle(bins) : 0,
        hasEdges ? 0 : integer(bins, "bins", 100),
        writeList(Array.from(range ?? [], (end) => real(end, "each end of range"))),
        optionalHandle(weights, "weights"),
        flag(density, "density"),
      ),
    );
    return { counts, edges };
  }

  /**
   * Where each of `values` would go in the last dim of this sorted tensor: before equal ones, or with `right`, after.
   *
   * @example
   * ```ts
   * tensor([1, 3, 5]).searchSorted(tensor([0, 3, 6])).toArray(); // [0, 1, 3]
   * ```
   */
  searchSorted(this: Tensor, values: Operand, settings?: Options<{ right: boolean }>): Tensor {
    const right = flag(options(settings, ["right"]).right, "right");
    return result(core.searchSorted(handle(this), operand(values, "values"), right));
  }

  /**
   * The value that a share `q` of the elements lie below, along `dim` or over all; NaN if any is. A vector of shares
   * adds a first dim.
   *
   * @example
   * ```ts
   * tensor([4, 1, 3, 2]).quantile(0.5).item(); // 2.5
   * tensor([4, 1, 3, 2]).quantile(tensor([0.25, 1])).toArray(); // [1.75, 4]
   * ```
   */
  quantile(this: Tensor, q: number | Tensor, dim?: Optional<number>, settings?: QuantileOptions): Tensor {
    const { keepDim, interpolation } = options(settings, ["keepDim", "interpolation"]);
    return result(
      core.quantile(
        handle(this),
        operand(q, "q"),
        optionalInteger(dim, "dim"),
        flag(keepDim, "keepDim"),
        enumerator(interpolation, "interpolation", QUANTILE_MODES),
      ),
    );
  }

  /**
   * The correlation matrix of the rows, whose columns are observations.
   *
   * @example
   * ```ts
   * tensor([[0, 1, 2], [4, 2, 0]]).corrcoef().toArray(); // [[1, -1], [-1, 1]]
   * ```
   */
  corrcoef(this: Tensor): Tensor {
    return result(core.corrcoef(handle(this)));
  }

  /**
   * The differences of neighbours along `dim`, the last by default, taken `n` times.
   *
   * @example
   * ```ts
   * tensor([1, 4, 9, 16]).diff().toArray(); // [3, 5, 7]
   * ```
   */
  diff(this: Tensor, settings?: Options<{ n: number; dim: number }>): Tensor {
    const { n, dim } = options(settings, ["n", "dim"]);
    return result(core.diff(handle(this), integer(n, "n", 1), integer(dim, "dim", -1)));
  }
}
