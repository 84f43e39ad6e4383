import { expected, flag, type Options, requireTensor } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { requireSynchronous, scoped } from "../core/scope.js";
import { alias, isFloat, type Tensor } from "../core/tensor.js";
import {
  isBuffer,
  isSaved,
  isTrainable,
  LEDGER,
  type Ledger,
  type Place,
  replace,
  snapshotOwners,
  survey,
  tiesOf,
  withStandIns,
} from "./fields.js";
import { demand, settle } from "./settings.js";
import { listed, requireShape, requireStateDict, type StateDict } from "./state.js";
import { watched } from "./watch.js";

/** The names that `loadStateDict` could not pair up. */
export interface LoadReport {
  missingKeys: string[];
  unexpectedKeys: string[];
}

/** As for `Tensor.quantize`. */
export type ModuleQuantizeOptions = Parameters<Tensor["quantize"]>[0];

const dictOf = (caller: string, places: Place[]): StateDict =>
  Object.fromEntries(places.map(({ name, tensor }) => [name, during(caller, () => alias(tensor))]));

/**
 * A layer or a model. Its fields hold its sub-modules and parameters, also inside arrays and plain objects,
 * and their names are the keys of its state dict. `forward` runs in a scope of its own.
 *
 * @example
 * ```ts
 * class Scaled extends nn.Module {
 *   inner = new nn.Linear(2, 3);
 *   gain = ones([3]);
 *   forward(x) {
 *     return this.inner.forward(x).mul(this.gain);
 *   }
 * }
 * Object.keys(new Scaled().stateDict()); // ["inner.weight", "inner.bias", "gain"]
 * ```
 */
export class Module {
  /** Whether dropout drops and batch norms learn their statistics. `train()` and `eval()` set it. */
  training = true;

  /** @internal */
  declare readonly [LEDGER]: Ledger;

  /** Frees it at the end of a `using` block. */
  declare [Symbol.dispose]: () => void;

  constructor() {
    Object.defineProperty(this, LEDGER, { value: { fields: this, frozen: new Set(), buffers: new Map() } });
    // biome-ignore lint/correctness/noConstructorReturn: subclasses must build on the proxy.
    return watched(this);
  }

  /**
   * What the module computes. Tensors made in it are freed, except those that it returns, or stores in the
   * module's fields or in its arguments' arrays and plain objects.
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
    const { persistent } = settle("registerBuffer", settings, { persistent: true });
    demand("registerBuffer", typeof name === "string", "name", "a string", name);
    Reflect.set(this, name, requireTensor(tensor, "registerBuffer: tensor"));
    this[LEDGER].buffers.set(name, persistent);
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
    return dictOf("stateDict", survey(this).places.filter(isSaved));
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
    const snapshot = dictOf("parameters", firsts);
    snapshotOwners.set(snapshot, this);
    return snapshot;
  }

  /**
   * Takes its tensors from `tensors`, which stay the caller's. They are cast to the dtypes that the module has,
   * unless they are quantized or `assign` is set. Tied weights need only one of their names.
   *
   * @example
   * ```ts
   * const layer = new nn.Linear(1, 1);
   * layer.loadStateDict({ weight: tensor([[2]]) }, { strict: false }).missingKeys; // ["bias"]
   * ```
   */
  loadStateDict(tensors: StateDict, settings?: Options<{ strict: boolean; assign: boolean }>): LoadReport {
    const caller = "loadStateDict";
    const { strict, assign } = settle(caller, settings, { strict: true, assign: false });
    during(caller, () => requireStateDict(tensors));
    const unused = new Set(Object.keys(tensors));
    const missingKeys: string[] = [];
    const pairs: [Place[], Tensor][] = [];
    for (const tie of tiesOf(this)) {
      const saved = tie.filter(isSaved);
      const [found] = saved.filter(({ name }) => unused.delete(name));
      if (found)
        pairs.push([tie, during(caller, () => requireShape(found.name, tensors[found.name], found.tensor.shape))]);
      else missingKeys.push(...saved.map(({ name }) => name));
    }
    const unexpectedKeys = [...unused];
    if (strict && missingKeys.length + unused.size > 0) {
      throw new ArgumentError(
        `${caller}: missing keys [${listed(missingKeys)}], unexpected keys [${listed(unexpectedKeys)}]; { strict: false } allows that`,
      );
    }
    scoped(caller, () => {
      const taken = pairs.map(([[{ tensor: own }], given]) => {
        const isAsGiven = assign || given.dtype.startsWith("q") || own.dtype.startsWith("q");
        return during(caller, () => (isAsGiven ? alias(given) : given.cast(own.dtype as PlainDType)));
      });
      for (const [index, [tie]] of pairs.entries()) replace(tie, taken[index]);
    });
    return { missingKeys, unexpectedKeys };
  }

  /**
   * Runs `fn` with these tensors in place of the parameters of the same names, which makes a model a function
   * that `grad` can differentiate.
   *
   * @example
   * ```ts
   * const layer = new nn.Linear(2, 1);
   * const loss = (parameters) => layer.withParameters(parameters, () => layer.forward(tensor([3, 4])).sum());
   * grad(loss)(layer.parameters()).weight.toArray(); // [[3, 4]]
   * ```
   */
  withParameters<Result>(tensors: StateDict, fn: () => Result): Result {
    const caller = "withParameters";
    requireSynchronous(fn, caller);
    const ties = new Map(tiesOf(this).flatMap((tie) => tie.map(({ name }) => [name, tie])));
    return withStandIns((standIn) => {
      during(caller, () => {
        requireStateDict(tensors);
        for (const [name, given] of Object.entries(tensors)) {
          const tie = ties.get(name) ?? expected("each key", `one of ${listed([...ties.keys()])}`, name);
          standIn(tie, requireShape(name, given, tie[0].tensor.shape));
        }
      });
      return fn();
    });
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
    return Object.fromEntries([...survey(this).modules].map(([module, name]) => [name, module as Module]));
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
   * Keeps optimizers away from the named parameters and sub-modules, or with no name, from all.
   *
   * @example
   * ```ts
   * Object.keys(new nn.Linear(2, 2).freeze("weight").parameters()); // ["bias"]
   * ```
   */
  freeze(...names: string[]): this {
    for (const { ledger, path } of placesUnder("freeze", this, names)) ledger?.frozen.add(path);
    return this;
  }

  /**
   * Undoes `freeze`.
   *
   * @example
   * ```ts
   * Object.keys(new nn.Linear(2, 2).freeze().unfreeze("bias").parameters()); // ["bias"]
   * ```
   */
  unfreeze(...names: string[]): this {
    for (const { ledger, path } of placesUnder("unfreeze", this, names)) ledger?.frozen.delete(path);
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
    demand("cast", String(dtype).includes("float"), "dtype", "a float dtype", dtype);
    for (const tie of tiesOf(this)) if (isFloat(tie[0].tensor)) replace(tie, tie[0].tensor.cast(dtype));
    return this;
  }

  /**
   * Quantizes the weights of linear, embedding, convolution, recurrent and attention layers, which ends their
   * training. Without `dim`, there is a scale per output channel, or with `blockSize`, per run of inputs.
   *
   * @example
   * ```ts
   * new nn.Linear(64, 2).quantize({ bits: 4, blockSize: 32 }).weight.dtype; // "qint4"
   * ```
   */
  quantize(settings?: ModuleQuantizeOptions): this {
    const none = { bits: undefined, mode: undefined, dim: undefined, blockSize: undefined };
    const chosen = settle<NonNullable<ModuleQuantizeOptions>>("quantize", settings, none);
    scoped("quantize", () => {
      const pairs = tiesOf(this).flatMap((tie) => {
        const { tensor } = tie[0];
        const outputDim = tie
          .map(({ ledger }) => (ledger?.fields as Module | undefined)?.outputDim)
          .find(Number.isInteger);
        if (outputDim === undefined || tensor.rank < 2 || !isFloat(tensor) || tie.some(isBuffer)) return [];
        const dim = chosen.dim ?? (chosen.blockSize === undefined ? outputDim : 1 - outputDim);
        return [[tie, tensor.quantize({ ...chosen, dim })] as const];
      });
      for (const [tie, quantized] of pairs) replace(tie, quantized);
    });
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
    for (const { tensor } of survey(this).places) tensor.dispose();
  }

  /** @internal Also keeps frameworks such as Vue from wrapping it in another proxy. */
  get [Symbol.toStringTag](): string {
    return "Module";
  }
}

Reflect.set(Module.prototype, Symbol.dispose ?? Symbol.for("Symbol.dispose"), Module.prototype.dispose);

function placesUnder(caller: string, module: Module, names: string[]): Place[] {
  const { places } = survey(module);
  if (names.length === 0) return places;
  return names.flatMap((prefix) => {
    const found = places.filter(({ name }) => `${name}.`.startsWith(`${prefix}.`));
    const kind = `one of ${listed(places.map(({ name }) => name))}, or the start of one`;
    demand(caller, found.length > 0, "each name", kind, prefix);
    return found;
  });
}

/** A module that takes a tensor and gives one. */
export type Layer = Module & { forward(x: Tensor): Tensor };
