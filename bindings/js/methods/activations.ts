import { choice, integer, type Optional, type Options, options, real, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** `"tanh"` picks the approximation that GPT-2 uses. */
export type GeluOptions = Options<{ approximate: "none" | "tanh" }>;

/** A larger `beta` makes the bend sharper. It is 1 by default. */
export type SoftplusOptions = Options<{ beta: number }>;

declare module "../core/tensor.js" {
  interface Tensor extends ActivationsMethods {}
}

export class ActivationsMethods {
  /**
   * Each value, or 0 if it is negative.
   *
   * @example
   * ```ts
   * tensor([-1, 2]).relu().toArray(); // [0, 2]
   * ```
   */
  relu(this: Tensor): Tensor {
    return result(core.relu(handle(this)));
  }

  /**
   * Multiplies negative values by `slope`, which is 0.01 by default.
   *
   * @example
   * ```ts
   * tensor([-1, 2]).leakyRelu(0.25).toArray(); // [-0.25, 2]
   * ```
   */
  leakyRelu(this: Tensor, slope?: Optional<number>): Tensor {
    return result(core.leakyRelu(handle(this), real(slope, "slope", 0.01)));
  }

  /**
   * `leakyRelu` with learned slopes: one, or one for each position of dim 1.
   *
   * @example
   * ```ts
   * tensor([[-1, -1]]).prelu(tensor([0.5, 0.25])).toArray(); // [[-0.5, -0.25]]
   * ```
   */
  prelu(this: Tensor, weight: Tensor): Tensor {
    return result(core.prelu(handle(this), tensorHandle(weight, "weight")));
  }

  /**
   * `x` above 0, and `alpha * (exp(x) - 1)` below. `alpha` is 1 by default.
   *
   * @example
   * ```ts
   * tensor([-1, 2]).elu().toArray(); // [-0.63212, 2]
   * ```
   */
  elu(this: Tensor, alpha?: Optional<number>): Tensor {
    return result(core.elu(handle(this), real(alpha, "alpha", 1)));
  }

  /**
   * `elu`, scaled so that mean 0 and variance 1 stay as they are.
   *
   * @example
   * ```ts
   * tensor([-1, 1]).selu().toArray(); // [-1.1113, 1.0507]
   * ```
   */
  selu(this: Tensor): Tensor {
    return result(core.selu(handle(this)));
  }

  /**
   * `x` times the chance that a standard normal value is below `x`.
   *
   * @example
   * ```ts
   * tensor([-1, 1]).gelu().toArray(); // [-0.15866, 0.84134]
   * tensor([1]).gelu({ approximate: "tanh" }).toArray(); // [0.84119]
   * ```
   */
  gelu(this: Tensor, settings?: GeluOptions): Tensor {
    const { approximate } = options(settings, ["approximate"]);
    return result(core.gelu(handle(this), choice(approximate, "approximate", ["none", "tanh"])));
  }

  /**
   * `x * sigmoid(x)`, also known as swish.
   *
   * @example
   * ```ts
   * tensor([-1, 1]).silu().toArray(); // [-0.26894, 0.73106]
   * ```
   */
  silu(this: Tensor): Tensor {
    return result(core.silu(handle(this)));
  }

  /**
   * `x * tanh(softplus(x))`.
   *
   * @example
   * ```ts
   * tensor([-1, 1]).mish().toArray(); // [-0.3034, 0.8651]
   * ```
   */
  mish(this: Tensor): Tensor {
    return result(core.mish(handle(this)));
  }

  /**
   * `1 / (1 + exp(-x))`.
   *
   * @example
   * ```ts
   * tensor([0, 1]).sigmoid().toArray(); // [0.5, 0.73106]
   * ```
   */
  sigmoid(this: Tensor): Tensor {
    return result(core.sigmoid(handle(this)));
  }

  /**
   * The logarithm of `sigmoid`, which stays finite far below 0.
   *
   * @example
   * ```ts
   * tensor([0, -1000]).logSigmoid().toArray(); // [-0.69315, -1000]
   * ```
   */
  logSigmoid(this: Tensor): Tensor {
    return result(core.logSigmoid(handle(this)));
  }

  /**
   * `log(1 + exp(beta * x)) / beta`, a smooth `relu`.
   *
   * @example
   * ```ts
   * tensor([0, 100]).softplus().toArray(); // [0.69315, 100]
   * ```
   */
  softplus(this: Tensor, settings?: SoftplusOptions): Tensor {
    return result(core.softplus(handle(this), real(options(settings, ["beta"]).beta, "beta", 1)));
  }

  /**
   * `x / (1 + abs(x))`.
   *
   * @example
   * ```ts
   * tensor([-1, 3]).softsign().toArray(); // [-0.5, 0.75]
   * ```
   */
  softsign(this: Tensor): Tensor {
    return result(core.softsign(handle(this)));
  }

  /**
   * A straight line from 0 at -3 to 1 at 3, and flat beyond.
   *
   * @example
   * ```ts
   * tensor([-4, 0, 4]).hardSigmoid().toArray(); // [0, 0.5, 1]
   * ```
   */
  hardSigmoid(this: Tensor): Tensor {
    return result(core.hardSigmoid(handle(this)));
  }

  /**
   * `x * hardSigmoid(x)`.
   *
   * @example
   * ```ts
   * tensor([1.5, 4]).hardSwish().toArray(); // [1.125, 4]
   * ```
   */
  hardSwish(this: Tensor): Tensor {
    return result(core.hardSwish(handle(this)));
  }

  /**
   * The first half of `dim` times the sigmoid of the second half. `dim` is the last by default.
   *
   * @example
   * ```ts
   * tensor([2, 4, 0, 0]).glu().toArray(); // [1, 2]
   * ```
   */
  glu(this: Tensor, dim?: Optional<number>): Tensor {
    return result(core.glu(handle(this), integer(dim, "dim", -1)));
  }

  /**
   * Exponentials that sum to 1 along `dim`, which is the last by default.
   *
   * @example
   * ```ts
   * tensor([0, 1]).softmax().toArray(); // [0.26894, 0.73106]
   * ```
   */
  softmax(this: Tensor, dim?: Optional<number>): Tensor {
    return result(core.softmax(handle(this), integer(dim, "dim", -1)));
  }

  /**
   * The logarithm of `softmax`, which keeps its digits where that underflows.
   *
   * @example
   * ```ts
   * tensor([1000, 0]).logSoftmax().toArray(); // [0, -1000]
   * ```
   */
  logSoftmax(this: Tensor, dim?: Optional<number>): Tensor {
    return result(core.logSoftmax(handle(this), integer(dim, "dim", -1)));
  }
}
