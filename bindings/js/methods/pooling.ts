import { dimList, expected, flag, integerList, type Optional, type Options, options } from "../core/arguments.js";
import { handle, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** One number for every spatial dim, or one for each. */
export type PerDim = number | readonly number[];

/** The amount for both ends of every spatial dim, or for each dim that or a pair of `[before, after]`. */
export type Padding = number | readonly (number | readonly number[])[];

/** As for `PerDim`, where `null` keeps the size of that dim. */
export type AdaptiveSize = number | readonly (number | null)[];

/** The core tells pairs from plain amounts by there being two for each dim. */
export function paddingList(padding: Optional<Padding>, dims: number): number {
  if (!Array.isArray(padding)) return dimList(padding ?? 0, "padding");
  const hasPairs = padding.some(Array.isArray);
  const fits = padding.every((entry) => !Array.isArray(entry) || entry.length === 2);
  if (!fits || (padding.length !== dims && (hasPairs || padding.length !== 1)))
    expected("padding", `one number, or a list of ${dims} numbers or [before, after] pairs`, padding);
  const amounts = hasPairs ? padding.flatMap((entry) => (Array.isArray(entry) ? entry : [entry, entry])) : padding;
  return integerList(amounts, "padding");
}

const sizeList = (x: Tensor, size: AdaptiveSize): number =>
  dimList(
    Array.isArray(size) ? size.map((one, i) => (one === null ? (x.shape.at(i - size.length) ?? 1) : one)) : size,
    "size",
  );

/**
 * `stride` defaults to the kernel's size. `ceilMode` keeps a last window that overhangs the input. A plain
 * `padding` is at most half of the kernel, and pairs are smaller than the window.
 */
export type MaxPoolOptions = Options<{ stride: PerDim; padding: Padding; dilation: PerDim; ceilMode: boolean }>;

/** As for max pooling. With `countIncludePad: false`, a mean leaves the padding out. */
export type AvgPoolOptions = Options<{
  stride: PerDim;
  padding: Padding;
  dilation: PerDim;
  ceilMode: boolean;
  countIncludePad: boolean;
}>;

/** Each index is a position in the flattened spatial dims of its channel. */
export type PooledWithIndices = { values: Tensor; indices: Tensor };

function maxPool(x: Tensor, dims: number, kernelSize: PerDim, settings: MaxPoolOptions, givesIndices = 0): Tensor[] {
  const { stride, padding, dilation, ceilMode } = options(settings, ["stride", "padding", "dilation", "ceilMode"]);
  return results(
    core.maxPool(
      handle(x),
      dims,
      dimList(kernelSize, "kernelSize"),
      dimList(stride ?? kernelSize, "stride"),
      paddingList(padding, dims),
      dimList(dilation ?? 1, "dilation"),
      flag(ceilMode, "ceilMode"),
      givesIndices,
    ),
  );
}

function maxPoolWithIndices(x: Tensor, dims: number, kernelSize: PerDim, settings: MaxPoolOptions): PooledWithIndices {
  const [values, indices] = maxPool(x, dims, kernelSize, settings, 1);
  return { values, indices };
}

function avgPool(x: Tensor, dims: number, kernelSize: PerDim, settings: AvgPoolOptions): Tensor {
  const given = options(settings, ["stride", "padding", "dilation", "ceilMode", "countIncludePad"]);
  return result(
    core.avgPool(
      handle(x),
      dims,
      dimList(kernelSize, "kernelSize"),
      dimList(given.stride ?? kernelSize, "stride"),
      paddingList(given.padding, dims),
      dimList(given.dilation ?? 1, "dilation"),
      flag(given.ceilMode, "ceilMode"),
      flag(given.countIncludePad, "countIncludePad", true),
    ),
  );
}

declare module "../core/tensor.js" {
  interface Tensor extends PoolingMethods {}
}

export class PoolingMethods {
  /**
   * The largest value in each window of `[batch?, channels, length]`. NaN wins.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 2, 6]]).maxPool1d(2).toArray(); // [[3, 6]]
   * ```
   */
  maxPool1d(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): Tensor {
    return maxPool(this, 1, kernelSize, settings)[0];
  }

  /**
   * The largest value in each window of `[batch?, channels, height, width]`. NaN wins.
   *
   * @example
   * ```ts
   * zeros([8, 3, 32, 32]).maxPool2d(3, { stride: 2, padding: 1 }).shape; // [8, 3, 16, 16]
   * ```
   */
  maxPool2d(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): Tensor {
    return maxPool(this, 2, kernelSize, settings)[0];
  }

  /**
   * The largest value in each window of `[batch?, channels, depth, height, width]`. NaN wins.
   *
   * @example
   * ```ts
   * zeros([1, 2, 4, 6, 6]).maxPool3d([1, 2, 2]).shape; // [1, 2, 4, 3, 3]
   * ```
   */
  maxPool3d(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): Tensor {
    return maxPool(this, 3, kernelSize, settings)[0];
  }

  /**
   * `maxPool1d`, and where each value came from. Ties go to the first.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 2, 6]]).maxPool1dWithIndices(2).indices.toArray(); // [[1, 3]]
   * ```
   */
  maxPool1dWithIndices(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): PooledWithIndices {
    return maxPoolWithIndices(this, 1, kernelSize, settings);
  }

  /**
   * `maxPool2d`, and where each value came from. Ties go to the first.
   *
   * @example
   * ```ts
   * tensor([[[1, 3], [6, 2]]]).maxPool2dWithIndices(2).indices.toArray(); // [[[2]]]
   * ```
   */
  maxPool2dWithIndices(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): PooledWithIndices {
    return maxPoolWithIndices(this, 2, kernelSize, settings);
  }

  /**
   * `maxPool3d`, and where each value came from. Ties go to the first.
   *
   * @example
   * ```ts
   * zeros([1, 2, 2, 4]).maxPool3dWithIndices(2).indices.toArray(); // [[[[0, 2]]]]
   * ```
   */
  maxPool3dWithIndices(this: Tensor, kernelSize: PerDim, settings?: MaxPoolOptions): PooledWithIndices {
    return maxPoolWithIndices(this, 3, kernelSize, settings);
  }

  /**
   * The mean of each window of `[batch?, channels, length]`.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 2, 6]]).avgPool1d(2).toArray(); // [[2, 4]]
   * ```
   */
  avgPool1d(this: Tensor, kernelSize: PerDim, settings?: AvgPoolOptions): Tensor {
    return avgPool(this, 1, kernelSize, settings);
  }

  /**
   * The mean of each window of `[batch?, channels, height, width]`.
   *
   * @example
   * ```ts
   * tensor([[[1, 3], [6, 2]]]).avgPool2d(2).toArray(); // [[[3]]]
   * ```
   */
  avgPool2d(this: Tensor, kernelSize: PerDim, settings?: AvgPoolOptions): Tensor {
    return avgPool(this, 2, kernelSize, settings);
  }

  /**
   * The mean of each window of `[batch?, channels, depth, height, width]`.
   *
   * @example
   * ```ts
   * zeros([1, 2, 4, 6, 6]).avgPool3d(2).shape; // [1, 2, 2, 3, 3]
   * ```
   */
  avgPool3d(this: Tensor, kernelSize: PerDim, settings?: AvgPoolOptions): Tensor {
    return avgPool(this, 3, kernelSize, settings);
  }

  /**
   * Means over windows chosen to give `size` in the last dim.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 2, 6]]).adaptiveAvgPool1d(3).toArray(); // [[2, 2.5, 4]]
   * ```
   */
  adaptiveAvgPool1d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveAvgPool(handle(this), 1, sizeList(this, size)));
  }

  /**
   * Means over windows chosen to give `size` in the last two dims.
   *
   * @example
   * ```ts
   * zeros([8, 512, 7, 7]).adaptiveAvgPool2d(1).shape; // [8, 512, 1, 1]
   * zeros([8, 512, 7, 7]).adaptiveAvgPool2d([1, null]).shape; // [8, 512, 1, 7]
   * ```
   */
  adaptiveAvgPool2d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveAvgPool(handle(this), 2, sizeList(this, size)));
  }

  /**
   * Means over windows chosen to give `size` in the last three dims.
   *
   * @example
   * ```ts
   * zeros([2, 5, 5, 5]).adaptiveAvgPool3d([1, 2, 3]).shape; // [2, 1, 2, 3]
   * ```
   */
  adaptiveAvgPool3d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveAvgPool(handle(this), 3, sizeList(this, size)));
  }

  /**
   * Maxima over windows chosen to give `size` in the last dim.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 2, 6]]).adaptiveMaxPool1d(3).toArray(); // [[3, 3, 6]]
   * ```
   */
  adaptiveMaxPool1d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveMaxPool(handle(this), 1, sizeList(this, size)));
  }

  /**
   * Maxima over windows chosen to give `size` in the last two dims.
   *
   * @example
   * ```ts
   * tensor([[[1, 3], [6, 2]]]).adaptiveMaxPool2d([1, 2]).toArray(); // [[[6, 3]]]
   * ```
   */
  adaptiveMaxPool2d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveMaxPool(handle(this), 2, sizeList(this, size)));
  }

  /**
   * Maxima over windows chosen to give `size` in the last three dims.
   *
   * @example
   * ```ts
   * zeros([2, 5, 5, 5]).adaptiveMaxPool3d(2).shape; // [2, 2, 2, 2]
   * ```
   */
  adaptiveMaxPool3d(this: Tensor, size: AdaptiveSize): Tensor {
    return result(core.adaptiveMaxPool(handle(this), 3, sizeList(this, size)));
  }
}
