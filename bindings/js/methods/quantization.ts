import { Coding } from "#boundary";
import { enumerator, integer, type Options, optionalInteger, options } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

export type { Quantization } from "../core/scheme.js";

/**
 * `bits` is 8 by default, and `mode` `"symmetric"`. There is one scale for the tensor; with `dim`, one for each
 * index of that dim; with `blockSize`, one for each run of that many along `dim`, which defaults to the last.
 */
export type QuantizeOptions = Options<{ bits: 8 | 4; mode: "symmetric" | "affine"; dim: number; blockSize: number }>;

function schemeWires(settings: QuantizeOptions) {
  const { bits, mode, dim, blockSize } = options(settings, ["bits", "mode", "dim", "blockSize"]);
  return [
    integer(bits, "bits", 8),
    enumerator(mode, "mode", { symmetric: Coding.Symmetric, affine: Coding.Affine }),
    optionalInteger(dim, "dim"),
    optionalInteger(blockSize, "blockSize"),
  ] as const;
}

declare module "../core/tensor.js" {
  interface Tensor extends QuantizationMethods {}
}

export class QuantizationMethods {
  /**
   * The values as 8-bit or 4-bit codes and their scales. NaN or infinity is an `ArgumentError`.
   *
   * @example
   * ```ts
   * tensor([-1.8, -1, 0, 0.5]).quantize().intRepr().toArray(); // [-127, -71, 0, 35]
   * ones([4, 64]).quantize({ bits: 4, blockSize: 32 }).dtype; // "qint4"
   * ```
   */
  quantize(this: Tensor, settings?: QuantizeOptions): Tensor {
    return result(core.quantize(handle(this), ...schemeWires(settings)));
  }

  /**
   * The `float32` values that a quantized tensor stands for. Any other tensor stays as it is.
   *
   * @example
   * ```ts
   * tensor([7, 2.2]).quantize({ bits: 4 }).dequantize().toArray(); // [7, 2]
   * ```
   */
  dequantize(this: Tensor): Tensor {
    return result(core.dequantize(handle(this)));
  }

  /**
   * `quantize` and then `dequantize`, with the gradient passed straight through, for training.
   *
   * @example
   * ```ts
   * grad((x) => x.fakeQuantize({ bits: 4 }).sum())(tensor([7, 2.2])).toArray(); // [1, 1]
   * ```
   */
  fakeQuantize(this: Tensor, settings?: QuantizeOptions): Tensor {
    return result(core.fakeQuantize(handle(this), ...schemeWires(settings)));
  }

  /**
   * The codes of a quantized tensor, as `int8`.
   *
   * @example
   * ```ts
   * tensor([-1, 0.3]).quantize({ bits: 4 }).intRepr().toArray(); // [-7, 2]
   * ```
   */
  intRepr(this: Tensor): Tensor {
    return result(core.intRepr(handle(this)));
  }

  /**
   * The `float32` scale of each group: rank 0 for one, rank 1 for channels, and the tensor's rank for blocks.
   *
   * @example
   * ```ts
   * tensor([[7, 1], [14, 1]]).quantize({ bits: 4, dim: 0 }).scales().toArray(); // [1, 2]
   * ```
   */
  scales(this: Tensor): Tensor {
    return result(core.scales(handle(this)));
  }

  /**
   * The `int32` code that stands for zero in each group, in the shape of `scales()`.
   *
   * @example
   * ```ts
   * tensor([-1.8, -1, 0, 0.5]).quantize({ mode: "affine" }).zeroPoints().item(); // 72
   * ```
   */
  zeroPoints(this: Tensor): Tensor {
    return result(core.zeroPoints(handle(this)));
  }

  /**
   * What each group adds to `(code - zeroPoint) * scale`, in the shape of `scales()`. Only GGUF's Q4_1, Q5_1,
   * Q4_K and Q5_K add anything.
   *
   * @example
   * ```ts
   * tensor([1, 2]).quantize().offsets().item(); // 0
   * ```
   */
  offsets(this: Tensor): Tensor {
    return result(core.offsets(handle(this)));
  }
}
