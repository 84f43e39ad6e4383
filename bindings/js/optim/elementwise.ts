// Optimizers that treat each element by itself.
import { expected } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { full } from "../functions/filled.js";
import { replace, requireWritable } from "../nn/replace.js";
import { demand, type Match, matcher, requireWithin, settle } from "../nn/settings.js";
import { listed, requireShape, requireStateDict, type StateDict } from "../nn/state.js";
import type { Tie } from "../nn/tree.js";
import { clipping } from "./clipping.js";
import { isHalf, withMaster } from "./master.js";
import { Optimizer, type StepOptions, type Trainable } from "./optimizer.js";
import type { StateReader } from "./state-reader.js";
import { type Method, type Moment, type Moments, update } from "./update.js";

/** Other settings for some parameters. The first group that matches a parameter is its own. */
export interface ParameterGroup {
  /** Tried on each parameter's name. */
  match: Match;
  /** A factor on the optimizer's `lr`, so that schedules move all groups. */
  lrScale?: number;
  weightDecay?: number;
}

/** What every optimizer but LBFGS takes. */
export interface CommonSettings {
  lr: number;
  weightDecay: number;
  maximize: boolean;
  groups: readonly ParameterGroup[];
}

interface State {
  step: number;
  /** The moments, and the master copy of a half parameter. */
  arrays: Moments & { Master?: Tensor };
}

function groupOf(owner: string, given: ParameterGroup, weightDecay: number) {
  const defaults = { match: undefined as Match | undefined, lrScale: 1, weightDecay };
  const { match, ...numbers } = settle(owner, given, defaults);
  const matches = matcher(owner, match);
  requireWithin(owner, numbers);
  return { ...numbers, matches };
}

function clippingOf(caller: string, settings: StepOptions) {
  const limits = settle(caller, settings, { clipValue: Infinity, clipNorm: Infinity });
  requireWithin(caller, limits);
  return limits;
}

/**
 * The optimizers that need only the gradient: all but LBFGS.
 *
 * @example
 * ```ts
 * new optim.Adam(new nn.Linear(1, 1)) instanceof optim.ElementwiseOptimizer; // true
 * ```
 */
export abstract class ElementwiseOptimizer extends Optimizer {
  readonly #method: Method;
  /** The moments that the method keeps, with their names in a state dict. */
  readonly #moments: [Moment, string][];
  readonly #groups;
  readonly #usual;
  readonly #sign: number;
  #states = new Map<string, State>();

  /** @internal */
  constructor(owner: string, model: Trainable, { lr, weightDecay, maximize, groups }: CommonSettings, method: Method) {
    super(owner, model, lr);
    requireWithin(owner, { weightDecay });
    demand(owner, Array.isArray(groups), "groups", "an array", groups);
    this.#groups = groups.map((group) => groupOf(owner, group, weightDecay));
    this.#usual = { lrScale: 1, weightDecay };
    this.#sign = maximize ? -1 : 1;
    this.#method = method;
    this.#moments = Object.entries(method.moments).filter(([, name]) => name) as [Moment, string][];
  }

  override minimize(loss: () => Tensor, settings?: StepOptions): number {
    const caller = "minimize";
    const limits = clippingOf(caller, settings);
    return scoped(caller, () => {
      const { value, ties, grads } = this.differentiate(caller, loss);
      const reached = ties.flatMap((tie, index) => (grads[index] ? [[tie, grads[index]] as const] : []));
      this.#stepAll(caller, reached, limits);
      return value;
    });
  }

  /**
   * Takes a step with gradients of your own, by name, as when you add up those of several batches.
   *
   * @example
   * ```ts
   * const parameters = { w: tensor(3) };
   * new optim.SGD(parameters, { lr: 0.5 }).step({ w: tensor(2) });
   * parameters.w.item(); // 2
   * ```
   */
  step(grads: StateDict, settings?: StepOptions): void {
    const caller = "step";
    const limits = clippingOf(caller, settings);
    const ties = new Map(this.trainable(caller).map((tie) => [tie[0].name, tie]));
    scoped(caller, () => {
      const pairs = during(caller, () => {
        requireStateDict(grads);
        return Object.entries(grads).map(([name, grad]) => {
          const tie = ties.get(name) ?? expected("each key", `one of ${listed([...ties.keys()])}`, name);
          requireWritable(caller, tie);
          return [tie, requireShape(name, grad, tie[0].tensor.shape).detach()] as const;
        });
      });
      this.#stepAll(caller, pairs, limits);
    });
  }

  override dispose(): void {
    for (const { arrays } of this.#states.values()) for (const array of Object.values(arrays)) array.dispose();
    this.#states.clear();
  }

  /** Changes nothing until every update is worked out. Frees each gradient once it is used. */
  #stepAll(
    caller: string,
    pairs: (readonly [Tie, Tensor])[],
    { clipValue, clipNorm }: ReturnType<typeof clippingOf>,
  ): void {
    const groups = pairs.map(
      ([[{ name, tensor }]]) => this.#groups.find(({ matches }) => matches(name, tensor)) ?? this.#usual,
    );
    const clamped = (grad: Tensor) => (isHalf(grad) ? grad.cast("float32") : grad).clamp(-clipValue, clipValue);
    const grads = pairs.map(([, grad]) => (clipValue < Infinity ? clamped(grad) : grad));
    const gradientScale = this.#sign * (clipNorm < Infinity ? clipping(caller, grads, clipNorm).scale : 1);
    const commits = pairs.map(([tie], index) => {
      const { lrScale, weightDecay } = groups[index];
      const [{ name, tensor }] = tie;
      const { step, arrays } = this.#stateOf(name, tensor);
      const { Master, ...moments } = arrays;
      const lr = this.lr * lrScale;
      const factors = {
        GradientScale: gradientScale,
        LearningRate: lr,
        WeightDecay: weightDecay,
        ...this.#method.factors(step + 1, lr, weightDecay),
      };
      const wide = isHalf(tensor) ? withMaster(caller, tensor, Master) : tensor;
      const { Parameter, ...next } = update(
        caller,
        this.#method.rule,
        grads[index],
        { ...moments, Parameter: wide },
        factors,
      );
      grads[index].dispose();
      if (wide !== tensor) wide.dispose();
      const parameter = wide === tensor ? Parameter : Parameter.cast(tensor.dtype as PlainDType);
      const state = { step: step + 1, arrays: wide === tensor ? next : { ...next, Master: Parameter } };
      return () => {
        for (const array of Object.values(state.arrays)) array.keep();
        for (const array of Object.values(this.#states.get(name)?.arrays ?? {})) array.dispose();
        this.#states.set(name, state);
        replace(tie, parameter);
      };
    });
    for (const commit of commits) commit();
  }

  /** A parameter that was swapped for one of another shape starts afresh. */
  #stateOf(name: string, { shape }: Tensor): State {
    const state = this.#states.get(name);
    if (state && Object.values(state.arrays).every((array) => `${array.shape}` === `${shape}`)) return state;
    const start = () => full([], this.#method.initialValue ?? 0, { dtype: "float64" }).expand(shape);
    return { step: 0, arrays: Object.fromEntries(this.#moments.map(([moment]) => [moment, start()])) };
  }

  /** @internal */
  protected override savedState() {
    return [...this.#states].flatMap(([name, { step, arrays }]) => [
      [`${name}.step`, step] as const,
      ...this.#moments.map(([moment, key]) => [`${name}.${key}`, arrays[moment] as Tensor] as const),
      ...(arrays.Master ? [[`${name}.master`, arrays.Master] as const] : []),
    ]);
  }

  /** @internal */
  protected override readState(reader: StateReader): () => void {
    const states = new Map<string, State>();
    for (const [{ name, tensor }] of this.allTies()) {
      if (!reader.has(`${name}.step`)) continue;
      const read = (key: string) => reader.tensor(`${name}.${key}`, tensor.shape);
      const arrays: State["arrays"] = Object.fromEntries(this.#moments.map(([moment, key]) => [moment, read(key)]));
      if (reader.has(`${name}.master`)) arrays.Master = read("master");
      states.set(name, { step: reader.number(`${name}.step`), arrays });
    }
    return () => {
      for (const { arrays } of states.values()) for (const array of Object.values(arrays)) array.keep();
      this.#states = states;
    };
  }
}
