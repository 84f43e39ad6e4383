// PyTorch's elementwise optimizers, each as the factors that it gives the one kernel.
import type { Options } from "../core/arguments.js";
import { demand, requireWithin, settle } from "../nn/settings.js";
import { type CommonSettings, ElementwiseOptimizer, type Method } from "./elementwise.js";
import type { Trainable } from "./optimizer.js";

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
    const chosen = settle("SGD", settings, { ...common(1e-3), momentum: 0, dampening: 0, nesterov: false });
    const { momentum, dampening, nesterov } = chosen;
    requireWithin("SGD", { momentum });
    demand(
      "SGD",
      !nesterov || (momentum > 0 && dampening === 0),
      "nesterov",
      "given a momentum and no dampening",
      nesterov,
    );
    super("SGD", model, chosen, {
      rule: "momentum",
      slots: [momentum > 0 && "momentum_buffer", false, false],
      factors: (step) => ({ keepFirst: momentum, takeFirst: step === 1 ? 1 : 1 - dampening, extra: +nesterov }),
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
  const chosen = settle(owner, settings, defaults);
  const { betas, eps, amsgrad } = chosen;
  const isShare = (beta: unknown) => typeof beta === "number" && beta >= 0 && beta < 1;
  demand(
    owner,
    Array.isArray(betas) && betas.length === 2 && betas.every(isShare),
    "betas",
    "two numbers in [0, 1)",
    betas,
  );
  requireWithin(owner, { eps });
  const [first, second] = betas;
  const factors: Method["factors"] = (step, lr, weightDecay) => {
    // The second moment's bias correction moves out of the divisor, into the rate and eps.
    const root = Math.sqrt(1 - second ** step);
    return {
      decay: isDecoupled ? 0 : weightDecay,
      shrink: isDecoupled ? 1 - lr * weightDecay : 1,
      rate: (lr * root) / (1 - first ** step),
      keepFirst: first,
      takeFirst: 1 - first,
      keepSecond: second,
      takeSecond: 1 - second,
      eps: eps * root,
    };
  };
  return [chosen, { rule: "adam", slots: ["exp_avg", "exp_avg_sq", amsgrad && "max_exp_avg_sq"], factors }];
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
    const chosen = settle("RMSprop", settings, {
      ...common(1e-2),
      alpha: 0.99,
      eps: 1e-8,
      momentum: 0,
      centered: false,
    });
    const { alpha, eps, momentum, centered } = chosen;
    requireWithin("RMSprop", { alpha, eps, momentum });
    super("RMSprop", model, chosen, {
      rule: "rootMeanSquare",
      slots: [centered && "grad_avg", "square_avg", momentum > 0 && "momentum_buffer"],
      factors: () => ({
        keepFirst: alpha,
        takeFirst: 1 - alpha,
        keepSecond: alpha,
        takeSecond: 1 - alpha,
        eps,
        extra: momentum,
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
    const chosen = settle("Adagrad", settings, { ...common(1e-2), lrDecay: 0, initialAccumulatorValue: 0, eps: 1e-10 });
    const { lrDecay, initialAccumulatorValue, eps } = chosen;
    requireWithin("Adagrad", { lrDecay, initialAccumulatorValue, eps });
    super("Adagrad", model, chosen, {
      rule: "rootMeanSquare",
      slots: [false, "sum", false],
      initialValue: initialAccumulatorValue,
      factors: (step, lr) => ({ rate: lr / (1 + (step - 1) * lrDecay), eps }),
    });
  }
}
