import type { Options } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import type { Tensor } from "../core/tensor.js";
import { ones } from "../functions/filled.js";
import { isHalf } from "./halves.js";
import { Module } from "./module.js";
import { inputOf, inputOfRank, requireWithin, withDefaultsOrNumber } from "./settings.js";

/**
 * While training, zeroes each element with probability `p` and scales up the rest.
 *
 * @example
 * ```ts
 * new nn.Dropout({ p: 1 }).forward(ones([2])).toArray(); // [0, 0]
 * ```
 */
export class Dropout extends Module {
  static override name = "Dropout";

  p: number;

  constructor(settings?: number | Options<{ p: number }>) {
    super();
    this.p = withDefaultsOrNumber("Dropout", settings, { p: 0.5 }).p;
    requireWithin("Dropout", { p: this.p }, 0, 1);
  }

  override forward(x: Tensor): Tensor {
    return this.training && this.p > 0 ? inputOf(x).dropout(this.p) : inputOf(x);
  }
}

/**
 * Dropout of whole channels.
 *
 * @example
 * ```ts
 * new nn.Dropout2d({ p: 0.1 }).forward(ones([2, 3, 4, 4])).shape; // [2, 3, 4, 4]
 * ```
 */
export class Dropout2d extends Dropout {
  static override name = "Dropout2d";

  override forward(x: Tensor): Tensor {
    const { shape, dtype } = inputOfRank("Dropout2d", x, [4], "[batch, channels, height, width]");
    if (!this.training) return x;
    const scales = super.forward(ones([shape[0], shape[1], 1, 1], { dtype: dtype === "float64" ? dtype : null }));
    return isHalf(x) ? x.mul(scales).cast(dtype as PlainDType) : x.mul(scales);
  }
}
