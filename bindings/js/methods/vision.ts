import {
  dimList,
  flag,
  integer,
  type Options,
  optionalDimList,
  optionalHandle,
  options,
  real,
  requireTensor,
  shapeList,
  tensorHandle,
} from "../core/arguments.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Shape, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { cat } from "../functions/several.js";
import type { NormOptions } from "./norms.js";
import type { PerDim } from "./pooling.js";

/**
 * `spatialScale` takes boxes to this tensor's pixels. `samplingRatio` is the number of samples along a bin's side,
 * by default about one a pixel. `aligned` shifts boxes by half a pixel, so that whole numbers are pixels' edges.
 */
export type RoiAlignOptions = Options<{ spatialScale: number; samplingRatio: number; aligned: boolean }>;

/** `stride` and `padding` are the pool's. `outputSize` is needed where the pool left some of its input out. */
export type MaxUnpoolOptions = Options<{ stride: PerDim; padding: PerDim; outputSize: PerDim }>;

function maxUnpool(x: Tensor, indices: Tensor, dims: number, kernelSize: PerDim, settings: MaxUnpoolOptions): Tensor {
  const { stride, padding, outputSize } = options(settings, ["stride", "padding", "outputSize"]);
  return result(
    core.maxUnpool(
      handle(x),
      tensorHandle(indices, "indices"),
      dims,
      dimList(kernelSize, "kernelSize"),
      dimList(stride ?? kernelSize, "stride"),
      dimList(padding ?? 0, "padding"),
      optionalDimList(outputSize, "outputSize"),
    ),
  );
}

/** Each image's boxes, with its number in front of each. */
const numbered = (lists: readonly Tensor[]): Tensor =>
  cat(lists.map((boxes, value) => requireTensor(boxes, "each of boxes").pad([[1, 0]], { value })));

declare module "../core/tensor.js" {
  interface Tensor extends VisionMethods {}
}

export class VisionMethods {
  /**
   * Non-maximum suppression of these `[count, 4]` boxes of x1, y1, x2 and y2. A box is dropped if its intersection
   * over union with a better one that was kept is above `iouThreshold`. Gives the indices of the rest, best first.
   *
   * @example
   * ```ts
   * const boxes = tensor([[0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]]);
   * boxes.nms(tensor([0.8, 0.9, 0.7]), 0.5).toArray(); // [1, 2]
   * ```
   */
  nms(this: Tensor, scores: Tensor, iouThreshold: number): Tensor {
    return result(
      core.nms(handle(this), tensorHandle(scores, "scores"), real(iouThreshold, "iouThreshold"), this.size),
    );
  }

  /**
   * Pools each box of these `[batch, channels, height, width]` images to `outputSize`, by bilinear samples. `boxes`
   * is `[count, 5]`, with the number of an image before x1, y1, x2 and y2; or one `[count, 4]` for each image.
   * Gradients reach the images.
   *
   * @example
   * ```ts
   * tensor([[[[1, 2], [3, 4]]]]).roiAlign(tensor([[0, 0, 0, 1, 1]]), 1).toArray(); // [[[[2.5]]]]
   * ```
   */
  roiAlign(this: Tensor, boxes: Tensor | readonly Tensor[], outputSize: PerDim, settings?: RoiAlignOptions): Tensor {
    const { spatialScale, samplingRatio, aligned } = options(settings, ["spatialScale", "samplingRatio", "aligned"]);
    return scoped("roiAlign", () =>
      result(
        core.roiAlign(
          handle(this),
          tensorHandle(Array.isArray(boxes) ? numbered(boxes) : boxes, "boxes"),
          dimList(outputSize, "outputSize"),
          real(spatialScale, "spatialScale", 1),
          integer(samplingRatio, "samplingRatio", -1),
          flag(aligned, "aligned"),
          0,
        ),
      ),
    );
  }

  /**
   * The grid that `gridSample` takes, for results of shape `size` under these affine maps: `[batch, 2, 3]` for
   * images, or `[batch, 3, 4]` for volumes.
   *
   * @example
   * ```ts
   * tensor([[[1, 0, 0], [0, 1, 0]]]).affineGrid([1, 1, 1, 2]).toArray(); // [[[[-0.5, 0], [0.5, 0]]]]
   * ```
   */
  affineGrid(this: Tensor, size: Shape, settings?: Options<{ alignCorners: boolean }>): Tensor {
    const { alignCorners } = options(settings, ["alignCorners"]);
    return result(core.affineGrid(handle(this), shapeList(size, "size"), flag(alignCorners, "alignCorners")));
  }

  /**
   * Brings each channel of each sample, `[batch, channels, ...]`, to mean 0 and variance 1, then applies `weight`
   * and `bias` by channel.
   *
   * @example
   * ```ts
   * tensor([[[1, 3], [10, 30]]]).instanceNorm({ eps: 0 }).toArray(); // [[[-1, 1], [-1, 1]]]
   * ```
   */
  instanceNorm(this: Tensor, settings?: NormOptions): Tensor {
    const { weight, bias, eps } = options(settings, ["weight", "bias", "eps"]);
    return result(
      core.instanceNorm(
        handle(this),
        optionalHandle(weight, "weight"),
        optionalHandle(bias, "bias"),
        real(eps, "eps", 1e-5),
      ),
    );
  }

  /**
   * Moves channels of `[..., channels, height, width]` into squares of `factor` pixels a side.
   *
   * @example
   * ```ts
   * tensor([[[1]], [[2]], [[3]], [[4]]]).pixelShuffle(2).toArray(); // [[[1, 2], [3, 4]]]
   * ```
   */
  pixelShuffle(this: Tensor, factor: number): Tensor {
    return result(core.pixelShuffle(handle(this), integer(factor, "factor")));
  }

  /**
   * Undoes `pixelShuffle`.
   *
   * @example
   * ```ts
   * zeros([3, 8, 8]).pixelUnshuffle(2).shape; // [12, 4, 4]
   * ```
   */
  pixelUnshuffle(this: Tensor, factor: number): Tensor {
    return result(core.pixelUnshuffle(handle(this), integer(factor, "factor")));
  }

  /**
   * Undoes `maxPool1dWithIndices`: each value goes back to its index, and the rest are zero.
   *
   * @example
   * ```ts
   * const { values, indices } = tensor([[1, 5, 7, 2]]).maxPool1dWithIndices(2);
   * values.maxUnpool1d(indices, 2).toArray(); // [[0, 5, 7, 0]]
   * ```
   */
  maxUnpool1d(this: Tensor, indices: Tensor, kernelSize: PerDim, settings?: MaxUnpoolOptions): Tensor {
    return maxUnpool(this, indices, 1, kernelSize, settings);
  }

  /**
   * Undoes `maxPool2dWithIndices`: each value goes back to its index, and the rest are zero.
   *
   * @example
   * ```ts
   * const { values, indices } = tensor([[[1, 5], [7, 2]]]).maxPool2dWithIndices(2);
   * values.maxUnpool2d(indices, 2).toArray(); // [[[0, 0], [7, 0]]]
   * ```
   */
  maxUnpool2d(this: Tensor, indices: Tensor, kernelSize: PerDim, settings?: MaxUnpoolOptions): Tensor {
    return maxUnpool(this, indices, 2, kernelSize, settings);
  }

  /**
   * Undoes `maxPool3dWithIndices`: each value goes back to its index, and the rest are zero.
   *
   * @example
   * ```ts
   * const { values, indices } = ones([1, 2, 4, 5]).maxPool3dWithIndices(2);
   * values.maxUnpool3d(indices, 2, { outputSize: [2, 4, 5] }).shape; // [1, 2, 4, 5]
   * ```
   */
  maxUnpool3d(this: Tensor, indices: Tensor, kernelSize: PerDim, settings?: MaxUnpoolOptions): Tensor {
    return maxUnpool(this, indices, 3, kernelSize, settings);
  }
}
