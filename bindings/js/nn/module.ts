import { expected, flag, type Options, requireTensor } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { requireSynchronous, scoped } from "../core/scope.js";
import { isFloat, type Tensor } from "../core/tensor.js";
import { setFrozen } from "./freeze.js";
import { type ModuleQuantizeOptions, quantizeWeights } from "./quantize.js";
import { type Registry, registryOf } from "./registry.js";
import { replaceAll, withStandIns } from "./replace.js";
import { requireThat, withDefaults } from "./settings.js";
import { type LoadReport, load, snapshotOf, snapshotOwners } from "./snapshots.js";
import { listed, requireShape, requireStateDict, type StateDict } from "./state.js";
import { summaryOf } from "./summary.js";
import { isSaved, isTrainable, isUndecided, requireDistinctNames, tiesOf, traverse } from "./tree.js";
import { watched } from "./watch.js";

/**
 * A layer or a model. Its public fields hold its sub-modules and parameters, also inside arrays, maps, sets and
 * objects, and their names are the keys of its state dict. `forward` runs in a scope of its own.
 *
 * @example
 * ```ts
 * class Scaled extends nn.Module {
 *   inner = new nn.Linear(2, 3);
 *   gain = ones([3]);
 *   forward(x: Tensor) {
 *     return this.inner.forward(x).mul(this.gain);
 *   }
 * }
 * Object.keys(new Scaled().stateDict()); // ["inner.weight", "inner.bias", "gain"]
 * ```
 */
export class Module {
  /** What `String(module)` calls the class. The library states its own, since minifiers rename classes. */
  static name = "Module";

  /** Whether dropout drops and batch norms learn their statistics. `train()` and `eval()` set it. */
  training = true;

  /** Frees it at the end of a `using` block. */
  declare [Symbol.dispose]: () => void;

  constructor() {
    // biome-ignore lint/correctness/noConstructorReturn: subclasses must build on the proxy.
    return watched(this);
  }

  /**
   * What the module computes. Tensors made in it are freed, except those that can be reached from its
   * result, its arguments or the module's public fields. One for a closure or a `#private` field needs `keep()`.
   *
   * @example
   * ```ts
   * new nn.Linear(4, 2).forward(ones([3, 4])).shape; // [3, 2]
   * ```
   */
  forward(..._inputs: never[]): unknown {
    throw new ArgumentError("forward: this module has none; define it in a subclass, or use Sequential");
  }

  /**
   * Sets a field to a tensor that is state but is not trained. Unless `persistent` is false, it is saved.
   *
   * @example
   * ```ts
   * const module = new nn.Module();
   * module.registerBuffer("seen", zeros([1]));
   * [Object.keys(module.stateDict()), Object.keys(module.parameters())]; // [["seen"], []]
   * ```
   */
  registerBuffer(name: string, tensor: Tensor, settings?: Options<{ persistent: boolean }>): Tensor {
    const { persistent } = withDefaults("registerBuffer", settings, { persistent: true });
    requireThat("registerBuffer", typeof name === "string", "name", "a string", name);
    Reflect.set(this, name, requireTensor(tensor, "registerBuffer: tensor"));
    (registryOf(this) as Registry).buffers.set(name, persistent);
    return tensor;
  }

  /**
   * The parameters and buffers by name. It is a snapshot that copies nothing, and training leaves it as it is.
   *
   * @example
   * ```ts
   * new nn.Linear(4, 2).stateDict().weight.shape; // [2, 4]
   * ```
   */
  stateDict(): StateDict {
    return snapshotOf("stateDict", requireDistinctNames(traverse(this).places.filter(isSaved)));
  }

  /**
   * A snapshot of what an optimizer would train: float parameters that are not frozen, tied ones once.
   *
   * @example
   * ```ts
   * Object.keys(new nn.BatchNorm1d(3).parameters()); // ["weight", "bias"]
   * ```
   */
  parameters(): StateDict {
    const firsts = tiesOf(this)
      .filter(isTrainable)
      .map(([first]) => first);
    const snapshot = snapshotOf("parameters", firsts);
    snapshotOwners.set(snapshot, this);
    return snapshot;
  }

  /**
   * Takes its tensors from `tensors`, which stay the caller's. They are cast or quantized to match the module's,
   * unless they are quantized already or `assign` is set. Tied weights need only one of their names.
   *
   * @example
   * ```ts
   * const layer = new nn.Linear(1, 1);
   * layer.loadStateDict({ weight: tensor([[2]]) }, { strict: false }).missingKeys; // ["bias"]
   * ```
   */
  loadStateDict(tensors: StateDict, settings?: Options<{ strict: boolean; assign: boolean }>): LoadReport {
    const { strict, assign } = withDefaults("loadStateDict", settings, { strict: true, assign: false });
    return load(this, tensors, strict, assign);
  }

  /**
   * Runs `fn` with these tensors in place of the parameters of the same names, which makes a model a function
   * that `grad` can differentiate.
   *
   * @example
   * ```ts
   * const layer = new nn.Linear(2, 1);
   * const loss = (given: nn.StateDict) => layer.withParameters(given, () => layer.forward(tensor([3, 4])).sum());
   * grad(loss)(layer.parameters()).weight.toArray(); // [[3, 4]]
   * ```
   */
  withParameters<Result>(tensors: StateDict, fn: () => Result): Result {
    const caller = "withParameters";
    requireSynchronous(fn, caller);
    const ties = new Map(tiesOf(this, true).flatMap((tie) => tie.map(({ name }) => [name, tie])));
    const pairs = during(caller, () => {
      requireStateDict(tensors);
      return Object.entries(tensors).map(([name, given]) => {
        const tie = ties.get(name) ?? expected("each key", `one of ${listed([...ties.keys()])}`, name);
        return [tie, requireShape(name, given, tie[0].tensor.shape)] as const;
      });
    });
    return withStandIns(caller, [...new Map(pairs)], fn);
  }

  /**
   * This module and all those in it, by name.
   *
   * @example
   * ```ts
   * Object.keys(new nn.Sequential(new nn.ReLU()).modules()); // ["0", ""]
   * ```
   */
  modules(): Record<string, Module> {
    return Object.fromEntries([...traverse(this, true).modules].map(([module, name]) => [name, module as Module]));
  }

  /**
   * Sets `training` here and in every sub-module.
   *
   * @example
   * ```ts
   * new nn.Dropout().eval().train().training; // true
   * ```
   */
  train(mode = true): this {
    flag(mode, "train: mode");
    for (const module of Object.values(this.modules())) module.training = mode;
    return this;
  }

  /**
   * The same as `train(false)`.
   *
   * @example
   * ```ts
   * new nn.Dropout().eval().forward(ones([2])).toArray(); // [1, 1]
   * ```
   */
  eval(): this {
    return this.train(false);
  }

  /**
   * Keeps optimizers away from the parameters and sub-modules with these names, from the parameters whose names
   * match these regular expressions, or with no argument, from all.
   *
   * @example
   * ```ts
   * Object.keys(new nn.Linear(2, 2).freeze("weight").parameters()); // ["bias"]
   * Object.keys(new nn.Sequential(new nn.Linear(2, 2)).freeze(/bias$/).parameters()); // ["0.weight"]
   * ```
   */
  freeze(...names: (string | RegExp)[]): this {
    setFrozen(this, names, true);
    return this;
  }

  /**
   * Undoes `freeze`. Given its exact name, it also makes a parameter of a tensor that `forward` has stored.
   *
   * @example
   * ```ts
   * Object.keys(new nn.Linear(2, 2).freeze().unfreeze("bias").parameters()); // ["bias"]
   * ```
   */
  unfreeze(...names: (string | RegExp)[]): this {
    setFrozen(this, names, false);
    return this;
  }

  /**
   * Casts the float parameters and buffers to another float dtype.
   *
   * @example
   * ```ts
   * new nn.Linear(2, 2).cast("float64").weight.dtype; // "float64"
   * ```
   */
  cast(dtype: "float16" | "bfloat16" | "float32" | "float64"): this {
    requireThat("cast", String(dtype).includes("float"), "dtype", "a float dtype", dtype);
    const ties = tiesOf(this).filter((tie) => isFloat(tie[0].tensor) && !tie.every(isUndecided));
    scoped("cast", () =>
      replaceAll(
        "cast",
        ties.map((tie) => [tie, tie[0].tensor.cast(dtype)]),
      ),
    );
    return this;
  }

  /**
   * Quantizes the weights of linear, embedding, convolution, recurrent and attention layers, which ends their
   * training. With 8 bits there is a scale per output channel. With 4 there is one per 32 inputs, and embeddings
   * and filters of few inputs keep 8 bits. `overrides` gives other schemes by name. No weight grows.
   *
   * @example
   * ```ts
   * new nn.Linear(64, 2).quantize({ bits: 4 }).weight.dtype; // "qint4"
   * new nn.Linear(64, 2).quantize({ overrides: [{ match: /weight/, skip: true }] }).weight.dtype; // "float32"
   * ```
   */
  quantize(settings?: ModuleQuantizeOptions): this {
    quantizeWeights(this, settings);
    return this;
  }

  /** Which of the first two dims of its weights counts outputs. Only modules that say so are quantized. */
  protected get outputDim(): 0 | 1 | undefined {
    return undefined;
  }

  /**
   * Frees every tensor in its fields now. State dicts that it gave or was given stay valid.
   *
   * @example
   * ```ts
   * const layer = new nn.Linear(2, 2);
   * layer.dispose();
   * layer.weight.isDisposed; // true
   * ```
   */
  dispose(): void {
    const { places, modules } = traverse(this);
    for (const place of places) if (!isUndecided(place)) place.tensor.dispose();
    for (const module of modules.keys()) registryOf(module)?.ownWeights?.dispose();
  }

  /**
   * Its tree, with each module's tensors, and then the totals.
   *
   * @example
   * ```ts
   * String(new nn.Linear(4, 2)).split("\n")[0]; // "Linear (weight float32[2, 4], bias float32[2])"
   * ```
   */
  toString(): string {
    return summaryOf(this);
  }

  /** @internal Also keeps frameworks such as Vue from wrapping it in another proxy. */
  get [Symbol.toStringTag](): string {
    return "Module";
  }
}

Reflect.set(Module.prototype, Symbol.dispose ?? Symbol.for("Symbol.dispose"), Module.prototype.dispose);

/** A module that takes a tensor and gives one. */
export type Layer = Module & { forward(x: Tensor): Tensor };
