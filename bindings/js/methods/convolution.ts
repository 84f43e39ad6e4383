import { choice, dimList, integer, type Options, optionalHandle, options, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { type Padding, type PerDim, paddingList } from "./pooling.js";

type Shared = { bias: Tensor; stride: PerDim; dilation: PerDim; groups: number };

/** Padding is zeros. `"same"` keeps the input's size, and `"valid"` is 0. */
export type ConvOptions = Options<Shared & { padding: Padding | "same" | "valid" }>;

/** `padding` is cut from the ends of the result, and `outputPadding` is added at its end. */
export type ConvTransposeOptions = Options<Shared & { padding: Padding; outputPadding: PerDim }>;

const SHARED = ["bias", "stride", "padding", "dilation", "groups"] as const;
const TRANSPOSED = [...SHARED, "outputPadding"] as const;

const wires = (x: Tensor, weight: Tensor, dims: number, given: NonNullable<Options<Shared>>) =>
  [
    handle(x),
    tensorHandle(weight, "weight"),
    optionalHandle(given.bias, "bias"),
    dims,
    dimList(given.stride ?? 1, "stride"),
    dimList(given.dilation ?? 1, "dilation"),
    integer(given.groups, "groups", 1),
  ] as const;

function conv(x: Tensor, weight: Tensor, dims: number, settings: ConvOptions): Tensor {
  const given = options(settings, SHARED);
  const isSame = typeof given.padding === "string" && choice(given.padding, "padding", ["valid", "same"]) === 1;
  const padding = isSame ? 0 : paddingList(typeof given.padding === "string" ? 0 : given.padding, dims);
  return result(core.conv(...wires(x, weight, dims, given), padding));
}

function convTranspose(x: Tensor, weight: Tensor, dims: number, settings: ConvTransposeOptions): Tensor {
  const given = options(settings, TRANSPOSED);
  const padding = paddingList(given.padding, dims);
  const outputPadding = dimList(given.outputPadding ?? 0, "outputPadding");
  return result(core.convTranspose(...wires(x, weight, dims, given), padding, outputPadding));
}

declare module "../core/tensor.js" {
  interface Tensor extends ConvolutionMethods {}
}

export class ConvolutionMethods {
  /**
   * Slides `weight`, of shape `[outputs, channels / groups, length]`,
   * over `[batch?, channels, length]`.
   *
   * @example
   * ```ts
   * tensor([[1, 2, 4]]).conv1d(tensor([[[-1, 1]]])).toArray(); // [[1, 2]]
   * tensor([[1, 2, 4]]).conv1d(tensor([[[-1, 1]]]), { padding: [[1, 0]] }).toArray(); // [[1, 1, 2]]
   * ```
   */
  conv1d(this: Tensor, weight: Tensor, settings?: ConvOptions): Tensor {
    return conv(this, weight, 1, settings);
  }

  /**
   * Slides `weight`, of shape `[outputs, channels / groups, height, width]`,
   * over `[batch?, channels, height, width]`.
   *
   * @example
   * ```ts
   * zeros([2, 3, 8, 8]).conv2d(ones([16, 3, 3, 3]), { padding: 1 }).shape; // [2, 16, 8, 8]
   * ```
   */
  conv2d(this: Tensor, weight: Tensor, settings?: ConvOptions): Tensor {
    return conv(this, weight, 2, settings);
  }

  /**
   * Slides `weight`, of shape `[outputs, channels / groups, depth, height, width]`,
   * over `[batch?, channels, depth, height, width]`.
   *
   * @example
   * ```ts
   * zeros([1, 2, 4, 8, 8]).conv3d(ones([5, 2, 2, 2, 2]), { stride: 2 }).shape; // [1, 5, 2, 4, 4]
   * ```
   */
  conv3d(this: Tensor, weight: Tensor, settings?: ConvOptions): Tensor {
    return conv(this, weight, 3, settings);
  }

  /**
   * The transpose of `conv1d`. `weight` has shape `[channels, outputs / groups, length]`.
   *
   * @example
   * ```ts
   * tensor([[1, 2]]).convTranspose1d(tensor([[[1, 10]]]), { stride: 2 }).toArray(); // [[1, 10, 2, 20]]
   * ```
   */
  convTranspose1d(this: Tensor, weight: Tensor, settings?: ConvTransposeOptions): Tensor {
    return convTranspose(this, weight, 1, settings);
  }

  /**
   * The transpose of `conv2d`. `weight` has shape `[channels, outputs / groups, height, width]`.
   *
   * @example
   * ```ts
   * zeros([1, 8, 5, 5]).convTranspose2d(ones([8, 3, 4, 4]), { stride: 2, padding: 1 }).shape; // [1, 3, 10, 10]
   * ```
   */
  convTranspose2d(this: Tensor, weight: Tensor, settings?: ConvTransposeOptions): Tensor {
    return convTranspose(this, weight, 2, settings);
  }

  /**
   * The transpose of `conv3d`. `weight` has shape `[channels, outputs / groups, depth, height, width]`.
   *
   * @example
   * ```ts
   * zeros([1, 4, 2, 3, 3]).convTranspose3d(ones([4, 2, 2, 2, 2]), { stride: 2 }).shape; // [1, 2, 4, 6, 6]
   * ```
   */
  convTranspose3d(this: Tensor, weight: Tensor, settings?: ConvTransposeOptions): Tensor {
    return convTranspose(this, weight, 3, settings);
  }
}
