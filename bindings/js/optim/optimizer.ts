import { isPlainObject } from "../core/arguments.js";
import { isTracked } from "../core/backward.js";
import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { requireSynchronous, scoped } from "../core/scope.js";
import { alias, isTensor, type Tensor } from "../core/tensor.js";
import { gradientOfScalar } from "../functions/gradients.js";
import { isTrainable, ledgerOf, type Place, snapshotOwners, tiesOf, withStandIns } from "../nn/fields.js";
import type { Module } from "../nn/module.js";
import { demand, requireWithin } from "../nn/settings.js";
import type { StateDict } from "../nn/state.js";
import { exact, StateReader } from "./state-reader.js";

/** A module, or arrays and plain objects of modules and tensors. A step puts new tensors in their fields. */
export type Trainable = Module | readonly (Trainable | Tensor)[] | { [name: string]: Trainable | Tensor };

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
  /** Set if it was given `model.parameters()`, perhaps with some taken out. */
  readonly #only: Set<string> | undefined;

  /** Frees it at the end of a `using` block. */
  declare [Symbol.dispose]: () => void;

  constructor(owner: string, model: Trainable, lr: number) {
    const isHolder = ledgerOf(model) !== undefined || Array.isArray(model) || isPlainObject(model);
    demand(owner, isHolder, "the model", "a module, or an array or plain object of tensors", model);
    requireWithin(owner, { lr });
    this.lr = lr;
    this.#root = snapshotOwners.get(model) ?? model;
    this.#only = this.#root === model ? undefined : new Set(Object.keys(model));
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
  abstract minimize(loss: () => Tensor): number;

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
    const ties = this.trainable("gradients");
    const { value, grads } = this.differentiate("gradients", ties, loss);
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

  /** @internal */
  protected abstract savedState(): (readonly [string, Tensor | number])[];

  /** @internal Checks a state, and gives the function that takes it up. */
  protected abstract readState(reader: StateReader): () => void;

  /** @internal */
  protected allTies(): Place[][] {
    return tiesOf(this.#root).filter(([{ name }]) => this.#only?.has(name) !== false);
  }

  /** @internal */
  protected trainable(caller: string): Place[][] {
    requireWithin(caller, { lr: this.lr });
    const ties = this.allTies().filter(isTrainable);
    if (ties.length > 0) return ties;
    throw new ArgumentError(`${caller}: there is nothing to train; each parameter is frozen, quantized or not a float`);
  }

  /** @internal Runs `loss` with tracked tensors in the parameters' places. */
  protected differentiate(
    caller: string,
    ties: Place[][],
    loss: () => Tensor,
  ): { value: number; grads: (Tensor | undefined)[] } {
    requireSynchronous(loss, caller);
    return scoped(caller, () =>
      withStandIns((standIn) => {
        // A field that the loss assigns to, such as a recurrent state, must keep what it was given.
        let isState: boolean[] = [];
        const run = (tracked: Tensor[]) => {
          for (const [index, tie] of ties.entries()) standIn(tie, tracked[index]);
          const value = loss();
          isState = ties.map((tie, index) => tie.some(({ holder, key }) => holder[key] !== tracked[index]));
          if (!isTensor(value) || during(caller, () => isTracked(value))) return value;
          throw new ArgumentError(
            `${caller}: the loss does not depend on any parameter; read them from the model inside the function`,
          );
        };
        const { value, gradients, unreached } = gradientOfScalar(
          caller,
          run,
          ties.map(([{ tensor }]) => tensor),
        );
        return {
          value: value.item(),
          grads: gradients.map((grad, index) => (unreached.has(grad) || isState[index] ? undefined : grad)),
        };
      }),
    );
  }
}

Reflect.set(Optimizer.prototype, Symbol.dispose ?? Symbol.for("Symbol.dispose"), function (this: Optimizer) {
  this.dispose();
});
