// PyTorch's elementwise optimizers, each as the factors that it gives the one kernel.
import type { Options } from "../core/arguments.js";
import { requireThat, requireWithin, withDefaults } from "../nn/settings.js";
import { type CommonSettings, ElementwiseOptimizer } from "./elementwise.js";
import type { Trainable } from "./optimizer.js";
import type { Method } from "./update.js";

const common = (lr: number, weightDecay = 0): CommonSettings => ({ lr, weightDecay, maximize: false, groups: [] });

/**
 * Gradient descent, with momentum if asked. `lr` defaults to 0.001.
 *
 * @example
 * ```ts
 * const model = new nn.Linear(2, 1);
 * new optim.SGD(model, { lr: 0.1, momentum: 0.9, nesterov: true }).minimize(() => model.forward(ones([2])).square());
 * ```
 */
export class SGD extends ElementwiseOptimizer {
  constructor(
    model: Trainable,
    settings?: Options<CommonSettings & { momentum: number; dampening: number; nesterov: boolean }>,
  ) {
    const chosen = withDefaults("SGD", settings, { ...common(1e-3), momentum: 0, dampening: 0, nesterov: false });
    const { momentum, dampening, nesterov } = chosen;
    requireWithin("SGD", { momentum });
    requireThat(
      "SGD",
      !nesterov || (momentum > 0 && dampening === 0),
      "nesterov",
      "given a momentum and no dampening",
      nesterov,
    );
    super("SGD", model, chosen, {
      rule: "Momentum",
      moments: { First: momentum > 0 && "momentum_buffer" },
      factors: (step) => ({ Beta1: momentum, GradientWeight1: step === 1 ? 1 : 1 - dampening, Nesterov: +nesterov }),
    });
  }
}

/** The defaults are an `lr` of 0.001, `betas` of 0.9 and 0.999, and an `eps` of 1e-8. */
export type AdamOptions = Options<CommonSettings & { betas: readonly [number, number]; eps: number; amsgrad: boolean }>;

function adam(owner: string, settings: AdamOptions, isDecoupled: boolean): [CommonSettings, Method] {
  const defaults = {
    ...common(1e-3, isDecoupled ? 0.01 : 0),
    betas: [0.9, 0.999] as readonly number[],
    eps: 1e-8,
    amsgrad: false,
  };
  const chosen = withDefaults(owner, settings, defaults);
  const { betas, eps, amsgrad } = chosen;
  const isShare = (beta: unknown) => typeof beta === "number" && beta >= 0 && beta < 1;
  requireThat(
    owner,
    Array.isArray(betas) && betas.length === 2 && betas.every(isShare),
    "betas",
    "two numbers in [0, 1)",
    betas,
  );
  requireWithin(owner, { eps });
  const [beta1, beta2] = betas;
  const factors: Method["factors"] = (step, lr, weightDecay) => {
    // The second moment's bias correction moves out of the divisor, into the rate and eps.
    const root = Math.sqrt(1 - beta2 ** step);
    return {
      WeightDecay: isDecoupled ? 0 : weightDecay,
      Shrink: isDecoupled ? 1 - lr * weightDecay : 1,
      LearningRate: (lr * root) / (1 - beta1 ** step),
      Beta1: beta1,
      GradientWeight1: 1 - beta1,
      Beta2: beta2,
      GradientWeight2: 1 - beta2,
      Eps: eps * root,
    };
  };
  const moments = { First: "exp_avg", Second: "exp_avg_sq", Third: amsgrad && "max_exp_avg_sq" };
  return [chosen, { rule: "Adam", moments, factors }];
}

/**
 * Adam. Its `weightDecay` is added to the gradient.
 *
 * @example
 * ```ts
 * const parameters = { w: tensor(3) };
 * new optim.Adam(parameters, { lr: 0.5 }).minimize(() => parameters.w.square());
 * parameters.w.item(); // 2.5
 * ```
 */
export class Adam extends ElementwiseOptimizer {
  constructor(model: Trainable, settings?: AdamOptions) {
    super("Adam", model, ...adam("Adam", settings, false));
  }
}

/**
 * Adam whose `weightDecay`, 0.01 by default, shrinks the weights directly.
 *
 * @example
 * ```ts
 * const model = new nn.Linear(2, 1);
 * const optimizer = new optim.AdamW(model, { weightDecay: 0.1, groups: [{ match: /bias$/, weightDecay: 0 }] });
 * optimizer.minimize(() => model.forward(ones([2])).square(), { clipNorm: 1 });
 * ```
 */
export class AdamW extends ElementwiseOptimizer {
  constructor(model: Trainable, settings?: AdamOptions) {
    super("AdamW", model, ...adam("AdamW", settings, true));
  }
}

/**
 * Divides the gradient by the root of a running mean of its square. `lr` defaults to 0.01 and `alpha` to 0.99.
 *
 * @example
 * ```ts
 * const parameters = { w: tensor(3) };
 * new optim.RMSprop(parameters).minimize(() => parameters.w.square());
 * parameters.w.item(); // 2.9
 * ```
 */
export class RMSprop extends ElementwiseOptimizer {
  constructor(
    model: Trainable,
    settings?: Options<CommonSettings & { alpha: number; eps: number; momentum: number; centered: boolean }>,
  ) {
    const chosen = withDefaults("RMSprop", settings, {
      ...common(1e-2),
      alpha: 0.99,
      eps: 1e-8,
      momentum: 0,
      centered: false,
    });
    const { alpha, eps, momentum, centered } = chosen;
    requireWithin("RMSprop", { alpha, eps, momentum });
    super("RMSprop", model, chosen, {
      rule: "RootMeanSquare",
      moments: { First: centered && "grad_avg", Second: "square_avg", Third: momentum > 0 && "momentum_buffer" },
      factors: () => ({
        Beta1: alpha,
        GradientWeight1: 1 - alpha,
        Beta2: alpha,
        GradientWeight2: 1 - alpha,
        Eps: eps,
        Momentum: momentum,
      }),
    });
  }
}

/**
 * Divides the gradient by the root of the sum of its squares so far. `lr` defaults to 0.01.
 *
 * @example
 * ```ts
 * const parameters = { w: tensor(3) };
 * new optim.Adagrad(parameters).minimize(() => parameters.w.square());
 * parameters.w.item(); // 2.99
 * ```
 */
export class Adagrad extends ElementwiseOptimizer {
  constructor(
    model: Trainable,
    settings?: Options<CommonSettings & { lrDecay: number; initialAccumulatorValue: number; eps: number }>,
  ) {
    const chosen = withDefaults("Adagrad", settings, {
      ...common(1e-2),
      lrDecay: 0,
      initialAccumulatorValue: 0,
      eps: 1e-10,
    });
    const { lrDecay, initialAccumulatorValue, eps } = chosen;
    requireWithin("Adagrad", { lrDecay, initialAccumulatorValue, eps });
    super("Adagrad", model, chosen, {
      rule: "RootMeanSquare",
      moments: { Second: "sum" },
      initialValue: initialAccumulatorValue,
      factors: (step, lr) => ({ LearningRate: lr / (1 + (step - 1) * lrDecay), Eps: eps }),
    });
  }
}
