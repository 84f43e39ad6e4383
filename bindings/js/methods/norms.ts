import { integer, type Options, optionalHandle, options, real, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** `weight` scales the result and `bias` shifts it. `eps`, 1e-5 by default, is added to the variance. */
export type NormOptions = Options<{ weight: Tensor; bias: Tensor; eps: number }>;

/** `weight` scales the result. `eps`, 1e-6 by default, is added to the mean square. */
export type RmsNormOptions = Options<{ weight: Tensor; eps: number }>;

function wiresOf(settings: NormOptions) {
  const { weight, bias, eps } = options(settings, ["weight", "bias", "eps"]);
  return [optionalHandle(weight, "weight"), optionalHandle(bias, "bias"), real(eps, "eps", 1e-5)] as const;
}

declare module "../core/tensor.js" {
  interface Tensor extends NormsMethods {}
}

export class NormsMethods {
  /**
   * Brings the last dim to mean 0 and variance 1, then applies `weight` and `bias`.
   *
   * @example
   * ```ts
   * tensor([[1, 3]]).layerNorm({ eps: 0 }).toArray(); // [[-1, 1]]
   * ```
   */
  layerNorm(this: Tensor, settings?: NormOptions): Tensor {
    return result(core.layerNorm(handle(this), ...wiresOf(settings)));
  }

  /**
   * Divides the last dim by its root mean square, then applies `weight`.
   *
   * @example
   * ```ts
   * tensor([[2, -2]]).rmsNorm({ weight: tensor([1, 3]), eps: 0 }).toArray(); // [[1, -3]]
   * ```
   */
  rmsNorm(this: Tensor, settings?: RmsNormOptions): Tensor {
    const { weight, eps } = options(settings, ["weight", "eps"]);
    return result(core.rmsNorm(handle(this), optionalHandle(weight, "weight"), real(eps, "eps", 1e-6)));
  }

  /**
   * Brings each sample's `groups` runs of channels, which are in dim 1, to mean 0 and variance 1, then applies
   * `weight` and `bias` by channel.
   *
   * @example
   * ```ts
   * tensor([[1, 3, 10, 30]]).groupNorm(2, { eps: 0 }).toArray(); // [[-1, 1, -1, 1]]
   * ```
   */
  groupNorm(this: Tensor, groups: number, settings?: NormOptions): Tensor {
    return result(core.groupNorm(handle(this), integer(groups, "groups"), ...wiresOf(settings)));
  }

  /**
   * Normalizes each channel, in dim 1, by the `mean` and `variance` given, then applies `weight` and `bias`.
   * Gradients reach the statistics too, so in training pass those of the batch.
   *
   * @example
   * ```ts
   * tensor([[3, 8]]).batchNorm(tensor([1, 2]), tensor([4, 4]), { eps: 0 }).toArray(); // [[1, 3]]
   * ```
   */
  batchNorm(this: Tensor, mean: Tensor, variance: Tensor, settings?: NormOptions): Tensor {
    return result(
      core.batchNorm(
        handle(this),
        tensorHandle(mean, "mean"),
        tensorHandle(variance, "variance"),
        ...wiresOf(settings),
      ),
    );
  }
}
