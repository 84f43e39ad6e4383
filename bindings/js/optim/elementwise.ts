// Optimizers that treat each element by itself.
import { expected } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import type { Shape, Tensor } from "../core/tensor.js";
import { full } from "../functions/filled.js";
import { isHalf, widen } from "../nn/halves.js";
import { replace, requireWritable } from "../nn/replace.js";
import { type Match, matcher, requireThat, requireWithin, withDefaults } from "../nn/settings.js";
import { listed, requireShape, requireStateDict, type StateDict } from "../nn/state.js";
import type { Tie } from "../nn/tree.js";
import { clipping } from "./clipping.js";
import { withMaster } from "./master.js";
import { Optimizer, type StepOptions, type Trainable } from "./optimizer.js";
import { isIdleCopy, refuseBypassed } from "./parameters.js";
import type { StateReader } from "./state-reader.js";
import { type Method, type Moment, type Moments, packed, update } from "./update.js";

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
  shape: Shape;
  moments: Moments;
  /** Only a half parameter has one. */
  master: Tensor | undefined;
}

function forEachArray({ moments, master }: State, visit: (array: Tensor) => void): void {
  for (const array of [moments.First, moments.Second, moments.Third, master]) if (array) visit(array);
}

const keep = (state: State) => forEachArray(state, (array) => array.keep());
const dispose = (state: State) => forEachArray(state, (array) => array.dispose());

function groupOf(owner: string, given: ParameterGroup, weightDecay: number) {
  const defaults = { match: undefined as Match | undefined, lrScale: 1, weightDecay };
  const { match, ...numbers } = withDefaults(owner, given, defaults);
  const matches = matcher(owner, match);
  requireWithin(owner, numbers);
  return { ...numbers, matches };
}

function clippingOf(caller: string, settings: StepOptions) {
  const limits = withDefaults(caller, settings, { clipValue: Infinity, clipNorm: Infinity });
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
    requireThat(owner, Array.isArray(groups), "groups", "an array", groups);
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
          if (isIdleCopy(tie)) refuseBypassed(caller, tie);
          return [tie, requireShape(name, grad, tie[0].tensor.shape).detach()] as const;
        });
      });
      this.#stepAll(caller, pairs, limits);
    });
  }

  override dispose(): void {
    this.#states.forEach(dispose);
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
    const grads = pairs.map(([, grad]) => (clipValue < Infinity ? widen(grad).clamp(-clipValue, clipValue) : grad));
    const gradientScale = this.#sign * (clipNorm < Infinity ? clipping(caller, grads, clipNorm).scale : 1);
    // Most parameters have the same group and step count as the one before.
    let last = { group: {}, step: 0, factors: [] as number[] };
    const commits = pairs.map(([tie], index) => {
      const [{ name, tensor }] = tie;
      const before = this.#stateOf(name, tensor);
      const [group, step] = [groups[index], before.step + 1];
      if (group !== last.group || step !== last.step) {
        const [lr, { weightDecay }] = [this.lr * group.lrScale, group];
        const usual = { GradientScale: gradientScale, LearningRate: lr, WeightDecay: weightDecay };
        last = { group, step, factors: packed(this.#method.factors(step, lr, weightDecay), usual) };
      }
      const hasMaster = isHalf(tensor);
      const wide = hasMaster ? withMaster(caller, tensor, before.master) : tensor;
      const [next, moments] = update(caller, this.#method.rule, grads[index], wide, before.moments, last.factors);
      grads[index].dispose();
      if (hasMaster) wide.dispose();
      const parameter = hasMaster ? next.cast(tensor.dtype as PlainDType) : next;
      const after = { step, shape: before.shape, moments, master: hasMaster ? next : undefined };
      return () => {
        keep(after);
        dispose(this.#states.get(name) ?? before);
        this.#states.set(name, after);
        replace(tie, parameter);
      };
    });
    for (const commit of commits) commit();
  }

  /** A parameter that was swapped for one of another shape starts afresh. */
  #stateOf(name: string, { shape }: Tensor): State {
    const state = this.#states.get(name);
    if (state?.shape.length === shape.length && state.shape.every((size, dim) => size === shape[dim])) return state;
    const start = () => full([], this.#method.initialValue ?? 0, { dtype: "float64" }).expand(shape);
    const moments = Object.fromEntries(this.#moments.map(([moment]) => [moment, start()]));
    return { step: 0, shape, moments, master: undefined };
  }

  /** @internal */
  protected override savedState() {
    return [...this.#states].flatMap(([name, { step, moments, master }]) => [
      [`${name}.step`, step] as const,
      ...this.#moments.map(([moment, key]) => [`${name}.${key}`, moments[moment] as Tensor] as const),
      ...(master ? [[`${name}.master`, master] as const] : []),
    ]);
  }

  /** @internal */
  protected override readState(reader: StateReader): () => void {
    const states = new Map<string, State>();
    for (const [{ name, tensor }] of this.allTies()) {
      if (!reader.has(`${name}.step`)) continue;
      const { shape } = tensor;
      const read = (key: string) => reader.tensor(`${name}.${key}`, shape);
      const moments = Object.fromEntries(this.#moments.map(([moment, key]) => [moment, read(key)]));
      const master = reader.has(`${name}.master`) ? read("master") : undefined;
      states.set(name, { step: reader.number(`${name}.step`), shape, moments, master });
    }
    return () => {
      states.forEach(keep);
      this.#states = states;
    };
  }
}
