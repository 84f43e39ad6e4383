import { expected, isPlainObject, type Options, options } from "../core/arguments.js";
import { during, entry } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { letGo } from "../core/residency.js";
import { isFloat, isTensor, slotOf, type Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";
import { quote } from "../io/refusal.js";
import { Module } from "../nn/module.js";
import { type Quantizer, type Registry, registryOf } from "../nn/registry.js";
import { listed } from "../nn/state.js";
import { flatten } from "../nn/tree.js";
import { checkFeed, type OnnxValue, refuseFeed } from "./feeds.js";
import { matrixOfPanels, type Program, type Role } from "./program.js";
import type { OnnxMetadata, ValueInfo } from "./signature.js";

/** Tensors by the names of a model's inputs. A sequence is an array of tensors. */
export type Feeds = Readonly<Record<string, OnnxValue | null>>;

/** What `forward` takes beside its feeds. */
export type ForwardOptions = Options<{
  /** The names of the outputs to give. Only what they need is computed, or has to be fed. */
  outputs: readonly string[];
}>;

/** @internal */
export interface Parts {
  program: Program;
  inputs: readonly ValueInfo[];
  /** The inputs that have initializers. */
  defaults: readonly { input: ValueInfo; tensor: Tensor }[];
  outputs: readonly ValueInfo[];
  metadata: OnnxMetadata;
}

const namesOf = (values: readonly ValueInfo[]): string => listed(values.map(({ name }) => quote(name))) || "none";

function placesOf(outputs: readonly ValueInfo[], names: unknown): number[] {
  if (names == null) return outputs.map((_, place) => place);
  if (!Array.isArray(names)) expected("outputs", "an array of names", names);
  return [...names].map((name) => {
    const place = outputs.findIndex((output) => output.name === name);
    return place >= 0 ? place : expected("each of outputs", `one of ${namesOf(outputs)}`, name);
  });
}

/** Half-precision models are computed in float32, which the items of a sequence may still be in. */
function finishOutput(output: ValueInfo, value: OnnxValue): OnnxValue {
  if (isTensor(value)) return value;
  if (!value && !output.isOptional && output.dtype)
    refuse(ArgumentError, `the model leaves its output ${quote(output.name)} empty`);
  const { dtype } = output;
  return dtype?.endsWith("float16") ? value?.map((item) => item.cast(dtype)) : value;
}

function refuseStrangers({ inputs, defaults }: Parts, feeds: object): void {
  const known = [...inputs, ...defaults.map(({ input }) => input)];
  const stranger = Object.keys(feeds).find((name) => !known.some((input) => input.name === name));
  if (stranger !== undefined)
    refuse(ArgumentError, `the model has no input ${quote(stranger)}; it has ${namesOf(known)}`);
}

/** Gives the outputs at these places. With `isChosen`, only what they need has to be fed. */
function outputsAt(
  parts: Parts,
  parameters: Tensor[],
  feeds: Record<string, unknown>,
  places: number[],
  isChosen: boolean,
  runNumber: number,
): OnnxValue[] {
  const { program, inputs, defaults, outputs } = parts;
  let known = 0;
  const feedOf = ({ name }: ValueInfo) => (Object.hasOwn(feeds, name) && ++known ? feeds[name] : undefined);
  const values = inputs.map((input, place) => {
    const given = feedOf(input);
    if (given != null) return checkFeed(input, given);
    if (input.isOptional || (isChosen && !program.needs(places, place))) return undefined;
    refuseStrangers(parts, feeds);
    return refuseFeed(ArgumentError, input, "it is missing");
  });
  for (const { input, tensor } of defaults) values.push(checkFeed(input, feedOf(input) ?? tensor));
  for (const parameter of parameters) values.push(parameter);
  if (known < Object.keys(feeds).length) refuseStrangers(parts, feeds);
  return program.run(values, places, runNumber).map((value, index) => finishOutput(outputs[places[index]], value));
}

function run(parts: Parts, parameters: Tensor[], feeds: unknown, settings: ForwardOptions, runNumber: number) {
  const { program, inputs, outputs } = parts;
  program.requireAlive();
  const chosen = options(settings, ["outputs"]).outputs;
  const places = placesOf(outputs, chosen);
  if (!isPlainObject(feeds)) expected("the feeds", `an object of tensors by name: ${namesOf(inputs)}`, feeds);
  const values = outputsAt(parts, parameters, feeds, places, chosen != null, runNumber);
  return Object.fromEntries(places.map((place, index) => [outputs[place].name, values[index]]));
}

/**
 * A model that `loadOnnx` has read.
 *
 * @example
 * ```ts no-run
 * const model = await loadOnnx("classifier.onnx");
 * const { logits } = model.forward({ image: zeros([1, 3, 224, 224]) });
 * ```
 */
export class OnnxModel extends Module {
  static override name = "OnnxModel";

  readonly #parts: Parts;
  readonly #run: (parameters: Tensor[], feeds: unknown, settings: ForwardOptions, runNumber: number) => unknown;
  #runs = 0;
  /** The parameters, in the order in which the graph takes them. */
  private readonly initializers = new Map<string, Tensor>();

  /** @internal */
  constructor(parts: Parts, parameters: [string, Tensor][]) {
    super();
    if (!parameters) throw new ArgumentError("make a model with loadOnnx(source), not with new OnnxModel()");
    this.#parts = parts;
    this.#run = entry("forward", (tensors, feeds, settings, number) => run(parts, tensors, feeds, settings, number));
    flatten(this, "initializers");
    (registryOf(this) as Registry).ownWeights = {
      quantize: (quantizer) => this.#quantize(quantizer),
      dispose() {
        for (const tensor of parts.program.tensors) tensor.dispose();
        for (const { tensor } of parts.defaults) tensor.dispose();
      },
    };
    for (let [name, tensor] of parameters) {
      while (this.initializers.has(name)) name += "_"; // Two subgraphs may use one name.
      this.initializers.set(name, tensor);
    }
  }

  /**
   * What must be fed.
   *
   * @example
   * ```ts no-run
   * model.inputs; // [{ name: "image", dtype: "float32", shape: ["batch", 3, 224, 224] }]
   * ```
   */
  get inputs(): readonly ValueInfo[] {
    return this.#parts.inputs;
  }

  /**
   * What `forward` gives.
   *
   * @example
   * ```ts no-run
   * model.outputs.map(({ name }) => name); // ["logits"]
   * ```
   */
  get outputs(): readonly ValueInfo[] {
    return this.#parts.outputs;
  }

  /**
   * What the file says about itself.
   *
   * @example
   * ```ts no-run
   * model.metadata.producerName; // "pytorch"
   * ```
   */
  get metadata(): OnnxMetadata {
    return this.#parts.metadata;
  }

  /**
   * The names of the passes that changed the graph at load, as `skipPasses` takes them.
   *
   * @example
   * ```ts no-run
   * model.appliedPasses.includes("foldConstants"); // true
   * ```
   */
  get appliedPasses(): string[] {
    return [...this.#parts.program.passes];
  }

  /**
   * Runs the model, and gives its outputs by name. An integer feed of another integer dtype is cast if its values
   * fit. For a model that gives sequences or optionals, name their types in `Outputs`.
   *
   * @example
   * ```ts no-run
   * const { pooled } = model.forward({ input_ids, attention_mask }, { outputs: ["pooled"] });
   * ```
   */
  override forward<Outputs = Record<string, Tensor>>(feeds: Feeds, settings?: ForwardOptions): Outputs {
    // `checkpoint` records no call on a module, whose state could change before the replay.
    return this.#run.call(undefined, [...this.initializers.values()], feeds, settings, this.#runs++) as Outputs;
  }

  /**
   * A function that gives the outputs of these names, for a caller that has made the scope and the public call. On a
   * tiny graph, a module's own scope would take longer than the run.
   *
   * @internal
   */
  runner(): (feeds: Record<string, Tensor>, names: readonly string[]) => OnnxValue[] {
    const parts = this.#parts;
    const parameters = [...this.initializers.values()];
    return (feeds, names) => outputsAt(parts, parameters, feeds, placesOf(parts.outputs, names), true, this.#runs++);
  }

  /** Quantizes the weights of its products, convolutions, recurrent layers and embeddings, by their names in the file. */
  #quantize(quantize: Quantizer): () => void {
    const { program, inputs, defaults } = this.#parts;
    const quantized = (tensor: Tensor, name: string, { outputDim, isEmbedding, columns }: Role) => {
      if (outputDim === undefined || !(isFloat(tensor) || tensor.quantization)) return tensor;
      const isInPanels = columns > 0 && tensor.rank === 3;
      const matrix = isInPanels ? during("quantize", () => matrixOfPanels(tensor, columns)) : tensor;
      const next = quantize({ names: [name], tensor: matrix, outputDim, isEmbedding });
      if (isInPanels) matrix.dispose();
      return next ?? tensor;
    };
    during("quantize", () => program.requireAlive());
    const { roles } = program;
    const weights = program.weights.map((weight, place) => quantized(weight, roles[place].name, roles[place]));
    const first = weights.length + inputs.length + defaults.length;
    const parameters = [...this.initializers].map(([name, tensor], place) => ({
      name,
      tensor,
      next: quantized(tensor, name, roles[first + place]),
    }));
    return () => {
      during("quantize", () => program.setWeights(weights));
      for (const { name, tensor, next } of parameters) {
        if (next === tensor) continue;
        this.initializers.set(name, next.keep());
        letGo(slotOf(tensor));
      }
    };
  }
}
