import type { Options } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { requireSynchronous, scoped } from "../core/scope.js";
import { alias, isTensor, type Tensor } from "../core/tensor.js";
import { isContainer } from "../core/tree.js";
import type { Module } from "../nn/module.js";
import { requireThat, requireWithin } from "../nn/settings.js";
import type { StateDict } from "../nn/state.js";
import { isTrainable, type Tie } from "../nn/tree.js";
import { type Evaluation, evaluate } from "./evaluate.js";
import { contentsOf } from "./parameters.js";
import { exact, StateReader } from "./state-reader.js";

/** A module, or arrays, maps and objects of modules and tensors. A step puts new tensors in their places. */
export type Trainable =
  | Module
  | readonly (Trainable | Tensor)[]
  | ReadonlyMap<unknown, Trainable | Tensor>
  | { [name: string]: Trainable | Tensor };

/** Clipping for one step: first of each element, then of the norm of all gradients together. */
export type StepOptions = Options<{ clipValue: number; clipNorm: number }>;

/**
 * What all optimizers share. They find the parameters anew at each step, so freezing takes effect at once.
 *
 * @example
 * ```ts
 * new optim.SGD(new nn.Linear(1, 1)) instanceof optim.Optimizer; // true
 * ```
 */
export abstract class Optimizer {
  /** The learning rate. A schedule sets it, and so may you. */
  lr: number;
  readonly #root: object;

  /** Frees it at the end of a `using` block. */
  declare [Symbol.dispose]: () => void;

  constructor(owner: string, model: Trainable, lr: number) {
    const isHolder = typeof model === "object" && isContainer(model);
    requireThat(owner, isHolder, "the model", "a module, or an array, map or object of modules and tensors", model);
    requireWithin(owner, { lr });
    this.lr = lr;
    this.#root = model;
    contentsOf(model);
  }

  /**
   * Takes a step down the gradient of `loss`, and gives the loss from before the step. Frees all it makes.
   *
   * @example
   * ```ts
   * const parameters = { w: tensor(3) };
   * new optim.SGD(parameters, { lr: 0.1 }).minimize(() => parameters.w.square()); // 9
   * parameters.w.item(); // 2.4
   * ```
   */
  abstract minimize(loss: () => Tensor, settings?: StepOptions): number;

  /**
   * The loss, and its gradient for each trainable parameter that it depends on, by name. Takes no step.
   *
   * @example
   * ```ts
   * const parameters = { w: tensor(3) };
   * new optim.SGD(parameters).gradients(() => parameters.w.square()).grads.w.item(); // 6
   * ```
   */
  gradients(loss: () => Tensor): { loss: number; grads: StateDict } {
    const { value, ties, grads } = this.differentiate("gradients", loss);
    const entries = ties.flatMap(([{ name }], index) => (grads[index] ? [[name, grads[index]]] : []));
    return { loss: value, grads: Object.fromEntries(entries) };
  }

  /**
   * A snapshot of the learning rate and the state of each parameter, for `saveSafetensors`.
   *
   * @example
   * ```ts
   * const parameters = { w: tensor(3) };
   * const optimizer = new optim.Adam(parameters);
   * optimizer.minimize(() => parameters.w.square());
   * Object.keys(optimizer.stateDict()); // ["lr", "w.step", "w.exp_avg", "w.exp_avg_sq"]
   * ```
   */
  stateDict(): StateDict {
    const entries = [["lr", this.lr] as const, ...this.savedState()];
    return Object.fromEntries(
      entries.map(([name, value]) => [name, isTensor(value) ? during("stateDict", () => alias(value)) : exact(value)]),
    );
  }

  /**
   * Takes up the state of an optimizer of the same class and options. The tensors stay the caller's.
   *
   * @example
   * ```ts
   * const model = new nn.Linear(1, 1);
   * const optimizer = new optim.Adam(model);
   * optimizer.loadStateDict(new optim.Adam(model, { lr: 0.5 }).stateDict());
   * optimizer.lr; // 0.5
   * ```
   */
  loadStateDict(tensors: StateDict): void {
    const reader = new StateReader(tensors);
    scoped("loadStateDict", () => {
      const lr = reader.number("lr");
      const commit = this.readState(reader);
      reader.finish();
      this.dispose();
      this.lr = lr;
      commit();
    });
  }

  /** Frees its state now, so that a further step starts afresh. The parameters stay. */
  abstract dispose(): void;

  /** @internal Also keeps frameworks such as Vue from wrapping it in a proxy, which has no private fields. */
  get [Symbol.toStringTag](): string {
    return "Optimizer";
  }

  /** @internal */
  protected abstract savedState(): (readonly [string, Tensor | number])[];

  /** @internal Checks a state, and gives the function that takes it up. */
  protected abstract readState(reader: StateReader): () => void;

  /** @internal */
  protected allTies(): Tie[] {
    return contentsOf(this.#root).ties;
  }

  /** @internal */
  protected trainable(caller: string, all = this.allTies()): Tie[] {
    requireWithin(caller, { lr: this.lr });
    const ties = all.filter(isTrainable);
    if (ties.length > 0) return ties;
    throw new ArgumentError(`${caller}: there is nothing to train; each parameter is frozen, quantized or not a float`);
  }

  /** @internal Runs `loss` with tracked tensors in the parameters' places. */
  protected differentiate(caller: string, loss: () => Tensor): Evaluation {
    requireSynchronous(loss, caller);
    const contents = contentsOf(this.#root);
    return evaluate(caller, contents, this.trainable(caller, contents.ties), loss);
  }
}

Reflect.set(Optimizer.prototype, Symbol.dispose ?? Symbol.for("Symbol.dispose"), function (this: Optimizer) {
  this.dispose();
});
