import { flag, integer, type Optional, type Options, options, real } from "../core/arguments.js";
import { nextStream } from "../core/random.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

declare module "../core/tensor.js" {
  interface Tensor extends SamplingMethods {}
}

export class SamplingMethods {
  /**
   * 1 with the probability of each element, and otherwise 0.
   *
   * @example
   * ```ts
   * tensor([0, 1]).bernoulli().toArray(); // [0, 1]
   * ```
   */
  bernoulli(this: Tensor): Tensor {
    return result(core.bernoulli(nextStream(), handle(this)));
  }

  /**
   * Draws `count` `int32` positions from each row of weights, which need not add up to 1.
   *
   * @example
   * ```ts
   * tensor([0, 0, 3]).multinomial(1).toArray(); // [2]
   * ```
   */
  multinomial(this: Tensor, count: number, settings?: Options<{ replacement: boolean }>): Tensor {
    const replacement = flag(options(settings, ["replacement"]).replacement, "replacement");
    return result(core.multinomial(nextStream(), handle(this), integer(count, "count"), replacement));
  }

  /**
   * Zeroes each element with probability `p` (0.5 by default), and scales the rest by `1 / (1 - p)`.
   *
   * @example
   * ```ts
   * ones([1000]).dropout(0.2).max().item(); // 1.25
   * ```
   */
  dropout(this: Tensor, p?: Optional<number>): Tensor {
    return result(core.dropout(nextStream(), handle(this), real(p, "p", 0.5)));
  }
}
