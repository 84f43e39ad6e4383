// Optimizers that treat each element by itself. One kernel serves them all: src/kernels/elementwise/update.h.
import { handleList, writeList } from "../core/area.js";
import { expected, type Options, optionalHandle } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import { handle, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { full } from "../functions/filled.js";
import { type Place, replace } from "../nn/fields.js";
import { demand, requireWithin, settle } from "../nn/settings.js";
import { listed, requireShape, requireStateDict, type StateDict } from "../nn/state.js";
import { clipping } from "./clipping.js";
import { Optimizer, type Trainable } from "./optimizer.js";
import type { StateReader } from "./state-reader.js";

/** Other settings for some parameters. The first group that matches a parameter is its own. */
export interface ParameterGroup {
  /** Tried on each parameter's name. */
  match: RegExp | ((name: string, parameter: Tensor) => boolean);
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

/** Clipping for one step: first of each element, then of the norm of all gradients together. */
export type StepOptions = Options<{ clipValue: number; clipNorm: number }>;

const RULES = ["momentum", "adam", "rootMeanSquare"] as const;

/** `UpdateFactors`, in its order, with values that change nothing. */
const NEUTRAL = {
  gradientScale: 1,
  decay: 0,
  shrink: 1,
  rate: 0,
  keepFirst: 0,
  takeFirst: 1,
  keepSecond: 1,
  takeSecond: 1,
  eps: 0,
  extra: 0,
};

/** @internal */
export interface Method {
  rule: (typeof RULES)[number];
  /** PyTorch's names for the kernel's first, second and third state, or false for one that is not kept. */
  slots: [string | false, string | false, string | false];
  initialValue?: number;
  /** For a parameter's `step`th update, counted from 1. `rate` and `decay` default to the last two. */
  factors(step: number, lr: number, weightDecay: number): Partial<typeof NEUTRAL>;
}

interface State {
  step: number;
  slots: (Tensor | undefined)[];
}

function groupOf(owner: string, given: ParameterGroup, weightDecay: number) {
  const { match, ...numbers } = settle<Partial<ParameterGroup>>(owner, given, {
    match: undefined,
    lrScale: 1,
    weightDecay,
  });
  demand(owner, match instanceof RegExp || typeof match === "function", "match", "a RegExp or a function", match);
  requireWithin(owner, numbers);
  const matches = match instanceof RegExp ? (name: string) => name.search(match) >= 0 : match;
  return { ...numbers, match: matches } as Required<ParameterGroup> & {
    match: Exclude<ParameterGroup["match"], RegExp>;
  };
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
  }

  override minimize(loss: () => Tensor, settings?: StepOptions): number {
    const caller = "minimize";
    const limits = clippingOf(caller, settings);
    return scoped(caller, () => {
      const ties = this.trainable(caller);
      const { value, grads } = this.differentiate(caller, ties, loss);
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
          return [tie, requireShape(name, grad, tie[0].tensor.shape).detach()] as const;
        });
      });
      this.#stepAll(caller, pairs, limits);
    });
  }

  override dispose(): void {
    for (const { slots } of this.#states.values()) for (const slot of slots) slot?.dispose();
    this.#states.clear();
  }

  /** Changes nothing until every update is worked out. Frees each gradient once it is used. */
  #stepAll(
    caller: string,
    pairs: (readonly [Place[], Tensor])[],
    { clipValue, clipNorm }: ReturnType<typeof clippingOf>,
  ): void {
    const groups = pairs.map(
      ([[{ name, tensor }]]) => this.#groups.find(({ match }) => match(name, tensor)) ?? this.#usual,
    );
    const grads = pairs.map(([, grad]) => (clipValue < Infinity ? grad.clamp(-clipValue, clipValue) : grad));
    const gradientScale = this.#sign * (clipNorm < Infinity ? clipping(caller, grads, clipNorm).scale : 1);
    const commits = pairs.map(([tie], index) => {
      const { lrScale, weightDecay } = groups[index];
      const [{ name, tensor }] = tie;
      const { step, slots } = this.#stateOf(name, tensor);
      const rate = this.lr * lrScale;
      const factors = {
        ...NEUTRAL,
        gradientScale,
        rate,
        decay: weightDecay,
        ...this.#method.factors(step + 1, rate, weightDecay),
      };
      const [parameter, ...next] = during(caller, () => {
        const arrays = handleList([tensor, ...slots].map((array) => optionalHandle(array, name)));
        return results(
          core.update(
            RULES.indexOf(this.#method.rule),
            handle(grads[index]),
            arrays,
            writeList(Object.values(factors)),
          ),
        );
      });
      grads[index].dispose();
      return () => {
        this.#states.set(name, { step: step + 1, slots: slots.map((slot) => slot && next.shift()?.keep()) });
        for (const slot of slots) slot?.dispose();
        replace(tie, parameter);
      };
    });
    for (const commit of commits) commit();
  }

  /** A parameter that was swapped for one of another shape starts afresh. */
  #stateOf(name: string, { shape }: Tensor): State {
    const state = this.#states.get(name);
    if (state?.slots.every((slot) => !slot || `${slot.shape}` === `${shape}`)) return state;
    const start = () => full([], this.#method.initialValue ?? 0, { dtype: "float64" }).expand(shape);
    return { step: 0, slots: this.#method.slots.map((slot) => (slot ? start() : undefined)) };
  }

  /** @internal */
  protected override savedState() {
    return [...this.#states].flatMap(([name, { step, slots }]) => [
      [`${name}.step`, step] as const,
      ...slots.flatMap((slot, index) => (slot ? [[`${name}.${this.#method.slots[index]}`, slot] as const] : [])),
    ]);
  }

  /** @internal */
  protected override readState(reader: StateReader): () => void {
    const states = new Map<string, State>();
    for (const [{ name, tensor }] of this.allTies()) {
      if (!reader.has(`${name}.step`)) continue;
      const slots = this.#method.slots.map((slot) =>
        slot ? reader.tensor(`${name}.${slot}`, tensor.shape) : undefined,
      );
      states.set(name, { step: reader.number(`${name}.step`), slots });
    }
    return () => {
      for (const { slots } of states.values()) for (const slot of slots) slot?.keep();
      this.#states = states;
    };
  }
}
