import { expected, flag, isPlainObject, type Options } from "../core/arguments.js";
import { FormatError } from "../core/errors.js";
import { isTensor, slotOf, type Tensor } from "../core/tensor.js";
import { type Load, type LoadSettings, loader } from "../io/load.js";
import type { Reader } from "../io/reader.js";
import { asCharacters, HEAD_BYTES, malformed, wrongFormat } from "../io/refusal.js";
import type { Source, Stream } from "../io/source.js";
import { loadExtension } from "./extension.js";
import { type ExternalData, readExternal } from "./external.js";
import { MOST_NESTING, tooDeep } from "./limits.js";
import { Linker } from "./link.js";
import { OnnxModel } from "./model.js";
import { Program } from "./program.js";
import { type GraphProto, type ModelProto, modelSchema, type TensorProto } from "./proto.js";
import { Decoder } from "./protobuf.js";
import { metadataOf, valueInfoOf } from "./signature.js";
import { isExternal, scatterSparse, tensorHooks, tensorOf } from "./tensors.js";

interface OnnxSettings {
  /** The sources of external data, by their names in the file. Others are looked for beside the file. */
  externalData: ExternalData;
  /** Makes the float initializers parameters, under their names in the file. */
  trainable: boolean;
  /** The names of optimizations to leave out, or `true` for all. */
  skipPasses: boolean | readonly string[];
}

/** What `loadOnnx` takes. */
export type OnnxOptions = Options<LoadSettings & OnnxSettings>;

/** A subgraph lies in an attribute of a node, and the innermost graph's types are a few messages deep. */
const MOST_MESSAGE_DEPTH = 3 * MOST_NESTING + 12;

/** Protobuf has no signature, but writers start with the IR version, and then another of the model's fields. */
const USUAL_START = /^\cH[\cA-?]($|[\cR\cZ"(2:B])/;

/** Lists every tensor of the file in `stored`. */
async function readModel(
  load: Load,
  reader: Reader,
  stored: TensorProto[],
): Promise<ModelProto & { graph: GraphProto }> {
  const head = new Uint8Array(await reader.peek(HEAD_BYTES));
  const start = asCharacters(head);
  if (start.startsWith("ORTM", 4))
    malformed("it is in ONNX Runtime's own format; use the .onnx file that it was made from");
  try {
    const model: ModelProto = await new Decoder(reader, MOST_MESSAGE_DEPTH, tooDeep).stream(
      modelSchema(tensorHooks(load, reader, stored)),
    );
    const { graph = malformed("the file has no graph, so it is truncated or damaged") } = model;
    if (!model.opsets) malformed("the file names no opset, so it is truncated or damaged");
    return { ...model, graph };
  } catch (error) {
    if (error instanceof FormatError && !error.cause && !USUAL_START.test(start)) wrongFormat(head, "an ONNX model");
    throw error;
  }
}

function checkSettings({ externalData, trainable, skipPasses }: Partial<OnnxSettings>) {
  if (externalData != null && !isPlainObject(externalData))
    expected("externalData", "an object of sources by name", externalData);
  const skipped = skipPasses ?? false;
  if (typeof skipped !== "boolean" && !Array.isArray(skipped))
    expected("skipPasses", "a boolean or an array of names", skipped);
  return {
    externalData: externalData ?? {},
    isTrainable: flag(trainable, "trainable") !== 0,
    isSkipped: (pass: string) => (typeof skipped === "boolean" ? skipped : skipped.includes(pass)),
  };
}

async function parse(load: Load, reader: Reader, stream: Stream, settings: Partial<OnnxSettings>): Promise<OnnxModel> {
  const { externalData, isTrainable, isSkipped } = load.run(() => checkSettings(settings));
  await loadExtension();
  const stored: TensorProto[] = [];
  const model = await readModel(load, reader, stored);
  // A model that cannot run is refused before its external data is fetched.
  const linked = load.run(() => new Linker(model, model.graph, isTrainable));
  const { description, defaults, parameters, sparse, inputs, outputs, names } = linked;

  const used = new Set<TensorProto>([...description.weights, ...defaults.keys(), ...parameters.keys()]);
  const usedSparse = [...sparse].filter(([, dense]) => used.has(dense));
  const parts = usedSparse.flatMap(([{ values = {}, indices = {} }]) => [values, indices]);
  await readExternal(load, stream, [...used, ...parts].filter(isExternal), externalData);
  for (const [proto, dense] of usedSparse) dense.elements = scatterSparse(load, proto);

  const trained = [...parameters.keys()].map((proto): [string, Tensor] => [proto.name ?? "", tensorOf(load, proto)]);
  const standIns = [...defaults].map(([proto, input]) => ({
    input: valueInfoOf(input, "input"),
    tensor: tensorOf(load, proto),
  }));
  const weights = description.weights.map((proto) => tensorOf(load, proto));
  for (const proto of stored) if (!used.has(proto) && isTensor(proto.elements)) proto.elements.dispose();
  const program = load.run(() => new Program(description.words, weights, names, isSkipped));
  for (const tensor of program.tensors) load.make(() => tensor);
  // From now on these may be parked like any other tensor.
  for (const [, tensor] of trained) slotOf(tensor).patience = 0;
  for (const { tensor } of standIns) slotOf(tensor).patience = 0;
  const signature = { inputs: Object.freeze(inputs), outputs: Object.freeze(outputs), metadata: metadataOf(model) };
  return new OnnxModel({ program, defaults: standIns, ...signature }, trained);
}

const start = loader<OnnxModel, OnnxSettings>("loadOnnx", parse, ["externalData", "trainable", "skipPasses"]);

/**
 * Reads an ONNX model, and optimizes it. A model that needs what is not supported is refused here, with a
 * `FormatError` that lists it.
 *
 * @example
 * ```ts no-run
 * const model = await loadOnnx("https://example.com/model.onnx");
 * const { logits } = model.forward({ input_ids: tensor([[101, 2054, 102]], { dtype: "int64" }) });
 * ```
 */
export const loadOnnx: (source: Source, settings?: OnnxOptions) => Promise<OnnxModel> = start;
