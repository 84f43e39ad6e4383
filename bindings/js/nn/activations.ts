import type { Options } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import { constant } from "./initial.js";
import { Lambda } from "./lambda.js";
import { Module } from "./module.js";
import { fieldsOf } from "./registry.js";
import { inputOf, requireCounts, withDefaults, withDefaultsOrNumber } from "./settings.js";

/**
 * Zero for negative values.
 *
 * @example
 * ```ts
 * new nn.ReLU().forward(tensor([-1, 1])).toArray(); // [0, 1]
 * ```
 */
export class ReLU extends Lambda {
  static override name = "ReLU";

  constructor() {
    super((x) => x.relu());
  }
}

/**
 * ReLU, capped at 6.
 *
 * @example
 * ```ts
 * new nn.ReLU6().forward(tensor([-1, 1])).toArray(); // [0, 1]
 * ```
 */
export class ReLU6 extends Lambda {
  static override name = "ReLU6";

  constructor() {
    super((x) => x.clamp(0, 6));
  }
}

/**
 * The logistic function.
 *
 * @example
 * ```ts
 * new nn.Sigmoid().forward(tensor([-1, 1])).toArray(); // [0.269, 0.731]
 * ```
 */
export class Sigmoid extends Lambda {
  static override name = "Sigmoid";

  constructor() {
    super((x) => x.sigmoid());
  }
}

/**
 * The hyperbolic tangent.
 *
 * @example
 * ```ts
 * new nn.Tanh().forward(tensor([-1, 1])).toArray(); // [-0.762, 0.762]
 * ```
 */
export class Tanh extends Lambda {
  static override name = "Tanh";

  constructor() {
    super((x) => x.tanh());
  }
}

/**
 * `x * sigmoid(x)`.
 *
 * @example
 * ```ts
 * new nn.SiLU().forward(tensor([-1, 1])).toArray(); // [-0.269, 0.731]
 * ```
 */
export class SiLU extends Lambda {
  static override name = "SiLU";

  constructor() {
    super((x) => x.silu());
  }
}

/**
 * `x * tanh(softplus(x))`.
 *
 * @example
 * ```ts
 * new nn.Mish().forward(tensor([-1, 1])).toArray(); // [-0.303, 0.865]
 * ```
 */
export class Mish extends Lambda {
  static override name = "Mish";

  constructor() {
    super((x) => x.mish());
  }
}

/**
 * The self-normalizing ELU.
 *
 * @example
 * ```ts
 * new nn.SELU().forward(tensor([-1, 1])).toArray(); // [-1.111, 1.051]
 * ```
 */
export class SELU extends Lambda {
  static override name = "SELU";

  constructor() {
    super((x) => x.selu());
  }
}

/**
 * The logarithm of the sigmoid.
 *
 * @example
 * ```ts
 * new nn.LogSigmoid().forward(tensor([-1, 1])).toArray(); // [-1.313, -0.313]
 * ```
 */
export class LogSigmoid extends Lambda {
  static override name = "LogSigmoid";

  constructor() {
    super((x) => x.logSigmoid());
  }
}

/**
 * `x / (1 + |x|)`.
 *
 * @example
 * ```ts
 * new nn.Softsign().forward(tensor([-1, 1])).toArray(); // [-0.5, 0.5]
 * ```
 */
export class Softsign extends Lambda {
  static override name = "Softsign";

  constructor() {
    super((x) => x.softsign());
  }
}

/**
 * A piecewise linear sigmoid.
 *
 * @example
 * ```ts
 * new nn.Hardsigmoid().forward(tensor([-1, 1])).toArray(); // [0.333, 0.667]
 * ```
 */
export class Hardsigmoid extends Lambda {
  static override name = "Hardsigmoid";

  constructor() {
    super((x) => x.hardSigmoid());
  }
}

/**
 * `x * hardSigmoid(x)`.
 *
 * @example
 * ```ts
 * new nn.Hardswish().forward(tensor([-1, 1])).toArray(); // [-0.333, 0.667]
 * ```
 */
export class Hardswish extends Lambda {
  static override name = "Hardswish";

  constructor() {
    super((x) => x.hardSwish());
  }
}

/**
 * ReLU with a small slope below zero.
 *
 * @example
 * ```ts
 * new nn.LeakyReLU().forward(tensor([-1, 1])).toArray(); // [-0.01, 1]
 * ```
 */
export class LeakyReLU extends Lambda {
  static override name = "LeakyReLU";

  constructor(settings?: number | Options<{ negativeSlope: number }>) {
    const { negativeSlope } = withDefaultsOrNumber("LeakyReLU", settings, { negativeSlope: 0.01 });
    super((x) => x.leakyRelu(negativeSlope));
  }
}

/**
 * `alpha * (exp(x) - 1)` below zero.
 *
 * @example
 * ```ts
 * new nn.ELU().forward(tensor([-1, 1])).toArray(); // [-0.632, 1]
 * ```
 */
export class ELU extends Lambda {
  static override name = "ELU";

  constructor(settings?: number | Options<{ alpha: number }>) {
    const { alpha } = withDefaultsOrNumber("ELU", settings, { alpha: 1 });
    super((x) => x.elu(alpha));
  }
}

/**
 * A smooth ReLU.
 *
 * @example
 * ```ts
 * new nn.Softplus().forward(tensor([-1, 1])).toArray(); // [0.313, 1.313]
 * ```
 */
export class Softplus extends Lambda {
  static override name = "Softplus";

  constructor(settings?: number | Options<{ beta: number }>) {
    const { beta } = withDefaultsOrNumber("Softplus", settings, { beta: 1 });
    super((x) => x.softplus({ beta }));
  }
}

/**
 * The first half of `dim`, gated by the sigmoid of the second.
 *
 * @example
 * ```ts
 * new nn.GLU().forward(tensor([-1, 1])).toArray(); // [-0.731]
 * ```
 */
export class GLU extends Lambda {
  static override name = "GLU";

  constructor(settings?: number | Options<{ dim: number }>) {
    const { dim } = withDefaultsOrNumber("GLU", settings, { dim: -1 });
    super((x) => x.glu(dim));
  }
}

/**
 * Probabilities along `dim`, by default the last.
 *
 * @example
 * ```ts
 * new nn.Softmax().forward(tensor([-1, 1])).toArray(); // [0.119, 0.881]
 * ```
 */
export class Softmax extends Lambda {
  static override name = "Softmax";

  constructor(settings?: number | Options<{ dim: number }>) {
    const { dim } = withDefaultsOrNumber("Softmax", settings, { dim: -1 });
    super((x) => x.softmax(dim));
  }
}

/**
 * Log-probabilities along `dim`, by default the last.
 *
 * @example
 * ```ts
 * new nn.LogSoftmax().forward(tensor([-1, 1])).toArray(); // [-2.127, -0.127]
 * ```
 */
export class LogSoftmax extends Lambda {
  static override name = "LogSoftmax";

  constructor(settings?: number | Options<{ dim: number }>) {
    const { dim } = withDefaultsOrNumber("LogSoftmax", settings, { dim: -1 });
    super((x) => x.logSoftmax(dim));
  }
}

/**
 * The Gaussian error linear unit.
 *
 * @example
 * ```ts
 * new nn.GELU().forward(tensor([-1, 1])).toArray(); // [-0.159, 0.841]
 * ```
 */
export class GELU extends Lambda {
  static override name = "GELU";

  constructor(settings?: Options<{ approximate: "none" | "tanh" }>) {
    const chosen = withDefaults("GELU", settings, { approximate: "none" as "none" | "tanh" });
    super((x) => x.gelu(chosen));
  }
}

/**
 * ReLU with a learned slope below zero: one for all, or one per channel.
 *
 * @example
 * ```ts
 * new nn.PReLU().forward(tensor([-1, 1])).toArray(); // [-0.25, 1]
 * ```
 */
export class PReLU extends Module {
  static override name = "PReLU";

  weight: Tensor;

  constructor(settings?: number | Options<{ numParameters: number; init: number }>) {
    super();
    const { numParameters, init } = withDefaultsOrNumber("PReLU", settings, { numParameters: 1, init: 0.25 });
    requireCounts("PReLU", { numParameters });
    this.weight = constant([numParameters], init);
  }

  override forward(x: Tensor): Tensor {
    return inputOf(x).prelu(fieldsOf(this).weight);
  }
}
