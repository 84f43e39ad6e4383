// Learning-rate schedules. Each is a closed form of its step count, so that two numbers resume it.
import type { Options } from "../core/arguments.js";
import { requireCounts, requireThat, requireWithin, withDefaults } from "../nn/settings.js";
import type { StateDict } from "../nn/state.js";
import { Optimizer } from "./optimizer.js";
import { exact, StateReader } from "./state-reader.js";

type Curve = (step: number, base: number) => number;

/** Making a schedule changes `lr`, so those that are made in a row must share the rate from before the first. */
const bases = new WeakMap<Optimizer, { base: number; set: number }>();

let curveOf: (schedule: LRScheduler) => Curve;

/**
 * Sets an optimizer's `lr` now and at each `step()`, to `curve(steps so far, the lr that it had)`.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 0.5 });
 * new optim.LRScheduler(optimizer, (step, base) => base / (step + 1)).step();
 * optimizer.lr; // 0.25
 * ```
 */
export class LRScheduler {
  readonly #optimizer: Optimizer;
  readonly #curve: Curve;
  #base: number;
  #steps = 0;

  static {
    curveOf = (schedule) => schedule.#curve;
  }

  constructor(optimizer: Optimizer, curve: (step: number, base: number) => number) {
    requireThat("LRScheduler", optimizer instanceof Optimizer, "the first argument", "an optimizer", optimizer);
    requireThat("LRScheduler", typeof curve === "function", "the curve", "a function", curve);
    this.#optimizer = optimizer;
    this.#curve = curve;
    const earlier = bases.get(optimizer);
    this.#base = earlier?.set === optimizer.lr ? earlier.base : optimizer.lr;
    this.#goTo(0);
  }

  /**
   * Moves on by one: call it after each batch or each epoch, whichever the schedule counts.
   *
   * @example
   * ```ts
   * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
   * new optim.ExponentialLR(optimizer, 0.5).step();
   * optimizer.lr; // 0.5
   * ```
   */
  step(): void {
    this.#goTo(this.#steps + 1);
  }

  /**
   * Where it stands, for `saveSafetensors`.
   *
   * @example
   * ```ts
   * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
   * Object.keys(new optim.StepLR(optimizer, 10).stateDict()); // ["last_epoch", "base_lr"]
   * ```
   */
  stateDict(): StateDict {
    return { last_epoch: exact(this.#steps), base_lr: exact(this.#base) };
  }

  /**
   * Goes to where a like schedule stood, and sets the optimizer's `lr`.
   *
   * @example
   * ```ts
   * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
   * new optim.ExponentialLR(optimizer, 0.5).loadStateDict({ last_epoch: tensor(2), base_lr: tensor(1) });
   * optimizer.lr; // 0.25
   * ```
   */
  loadStateDict(tensors: StateDict): void {
    const reader = new StateReader(tensors);
    const [steps, base] = [reader.number("last_epoch"), reader.number("base_lr")];
    reader.finish();
    this.#base = base;
    this.#goTo(steps);
  }

  /** @internal Also keeps frameworks such as Vue from wrapping it in a proxy, which has no private fields. */
  get [Symbol.toStringTag](): string {
    return "LRScheduler";
  }

  #goTo(steps: number): void {
    const lr = this.#curve(steps, this.#base);
    requireWithin("LRScheduler", { lr });
    this.#steps = steps;
    this.#optimizer.lr = lr;
    bases.set(this.#optimizer, { base: this.#base, set: lr });
  }
}

/** Gives the function that counts the milestones up to a step. */
function counter(owner: string, milestones: readonly number[]): (step: number) => number {
  requireThat(owner, Array.isArray(milestones), "milestones", "an array of steps", milestones);
  for (const milestone of milestones) requireCounts(owner, { milestone }, 0);
  return (step) => milestones.filter((milestone) => milestone <= step).length;
}

/**
 * The rate times a function of the step count.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.LambdaLR(optimizer, (step) => 0.5 ** step).step();
 * optimizer.lr; // 0.5
 * ```
 */
export class LambdaLR extends LRScheduler {
  constructor(optimizer: Optimizer, factor: (step: number) => number) {
    requireThat("LambdaLR", typeof factor === "function", "the factor", "a function", factor);
    super(optimizer, (step, base) => base * factor(step));
  }
}

/**
 * Multiplies the rate by `gamma`, 0.1 by default, every `stepSize` steps.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.StepLR(optimizer, 1).step();
 * optimizer.lr; // 0.1
 * ```
 */
export class StepLR extends LRScheduler {
  constructor(optimizer: Optimizer, stepSize: number, settings?: Options<{ gamma: number }>) {
    requireCounts("StepLR", { stepSize });
    const { gamma } = withDefaults("StepLR", settings, { gamma: 0.1 });
    super(optimizer, (step, base) => base * gamma ** Math.floor(step / stepSize));
  }
}

/**
 * Multiplies the rate by `gamma`, 0.1 by default, at each milestone.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.MultiStepLR(optimizer, [1, 5]).step();
 * optimizer.lr; // 0.1
 * ```
 */
export class MultiStepLR extends LRScheduler {
  constructor(optimizer: Optimizer, milestones: readonly number[], settings?: Options<{ gamma: number }>) {
    const passed = counter("MultiStepLR", milestones);
    const { gamma } = withDefaults("MultiStepLR", settings, { gamma: 0.1 });
    super(optimizer, (step, base) => base * gamma ** passed(step));
  }
}

/**
 * Multiplies the rate by `gamma` at each step.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.ExponentialLR(optimizer, 0.9).step();
 * optimizer.lr; // 0.9
 * ```
 */
export class ExponentialLR extends LRScheduler {
  constructor(optimizer: Optimizer, gamma: number) {
    requireWithin("ExponentialLR", { gamma });
    super(optimizer, (step, base) => base * gamma ** step);
  }
}

/**
 * Half a cosine, down to `etaMin` in `tMax` steps.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.CosineAnnealingLR(optimizer, 2).step();
 * optimizer.lr; // 0.5
 * ```
 */
export class CosineAnnealingLR extends LRScheduler {
  constructor(optimizer: Optimizer, tMax: number, settings?: Options<{ etaMin: number }>) {
    requireCounts("CosineAnnealingLR", { tMax });
    const { etaMin } = withDefaults("CosineAnnealingLR", settings, { etaMin: 0 });
    super(optimizer, (step, base) => etaMin + ((base - etaMin) * (1 + Math.cos((Math.PI * step) / tMax))) / 2);
  }
}

/**
 * A warm-up: the rate times a factor that goes from `startFactor` (1/3) to `endFactor` (1) in `totalIters` (5) steps.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * new optim.LinearLR(optimizer, { startFactor: 0.5, totalIters: 2 }).step();
 * optimizer.lr; // 0.75
 * ```
 */
export class LinearLR extends LRScheduler {
  constructor(
    optimizer: Optimizer,
    settings?: Options<{ startFactor: number; endFactor: number; totalIters: number }>,
  ) {
    const { startFactor, endFactor, totalIters } = withDefaults("LinearLR", settings, {
      startFactor: 1 / 3,
      endFactor: 1,
      totalIters: 5,
    });
    requireWithin("LinearLR", { startFactor, endFactor }, 0, 1);
    requireCounts("LinearLR", { totalIters });
    super(optimizer, (step, base) => base * (startFactor + (endFactor - startFactor) * Math.min(step / totalIters, 1)));
  }
}

/**
 * One schedule after another, each starting at its milestone.
 *
 * @example
 * ```ts
 * const optimizer = new optim.SGD(new nn.Linear(1, 1), { lr: 1 });
 * const schedules = [new optim.LinearLR(optimizer, { totalIters: 1 }), new optim.CosineAnnealingLR(optimizer, 90)];
 * new optim.SequentialLR(optimizer, schedules, [1]).step();
 * optimizer.lr; // 1
 * ```
 */
export class SequentialLR extends LRScheduler {
  constructor(optimizer: Optimizer, schedules: readonly LRScheduler[], milestones: readonly number[]) {
    const passed = counter("SequentialLR", milestones);
    const fits = Array.isArray(schedules) && schedules.length === milestones.length + 1;
    const kind = `an array of ${milestones.length + 1} schedules, one more than the milestones`;
    requireThat(
      "SequentialLR",
      fits && schedules.every((item) => item instanceof LRScheduler),
      "schedules",
      kind,
      schedules,
    );
    const curves = schedules.map(curveOf);
    const starts = [0, ...milestones].sort((a, b) => a - b);
    super(optimizer, (step, base) => curves[passed(step)](step - starts[passed(step)], base));
  }
}
