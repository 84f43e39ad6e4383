// A model behind a session, in whichever thread computes.
import type { InferenceSession } from "onnxruntime-common";
import "../methods/install.js";
import { during } from "../core/entry.js";
import { DisposedError, DTypeError, ShapeError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { isTensor, type Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";
import { quote } from "../io/refusal.js";
import type { Source } from "../io/source.js";
import type { ExternalData } from "../onnx/external.js";
import { refuseFeed } from "../onnx/feeds.js";
import { loadOnnx } from "../onnx/load.js";
import type { OnnxModel } from "../onnx/model.js";
import type { ValueInfo } from "../onnx/signature.js";
import { copyIn, type PlainTensor } from "./elements.js";

/** The options of a session that matter here. */
export interface Settings {
  externalData: ExternalData;
  /** Sizes, by the names of dynamic dims. */
  sizes: Map<string, number>;
}

export interface Signature {
  inputMetadata: InferenceSession.ValueMetadata[];
  outputMetadata: InferenceSession.ValueMetadata[];
}

/** ONNX Runtime Web reads -1 as unsigned. */
const UNNAMED_DIM = 2 ** 32 - 1;

const withSizes = (value: ValueInfo, sizes: Settings["sizes"]): ValueInfo => ({
  ...value,
  shape: value.shape?.map((size) => sizes.get(size as string) ?? size),
});

const metadataOf = ({ name, dtype = "float32", shape = [], isSequence, isOptional }: ValueInfo) =>
  (isSequence || isOptional
    ? { name, isTensor: false }
    : {
        name,
        isTensor: true,
        type: dtype,
        shape: shape.map((size) => (size === "?" ? UNNAMED_DIM : size)),
      }) as InferenceSession.ValueMetadata;

export class Session {
  readonly signature: Signature;
  /** The inputs of which the options have fixed a dim. The model checks the others. */
  private readonly narrowed: ValueInfo[];
  /** ONNX Runtime does not check the rank of these inputs, and apps feed them `[1]`. */
  private readonly scalars: string[];
  private readonly runModel: ReturnType<OnnxModel["runner"]>;
  private isReleased = false;

  private constructor(
    private readonly model: OnnxModel,
    { sizes }: Settings,
  ) {
    const [inputs, outputs] = [model.inputs, model.outputs].map((all) => all.map((each) => withSizes(each, sizes)));
    this.signature = { inputMetadata: inputs.map(metadataOf), outputMetadata: outputs.map(metadataOf) };
    this.runModel = model.runner();
    this.scalars = inputs.filter(({ shape }) => shape?.length === 0).map(({ name }) => name);
    this.narrowed = inputs.filter(({ shape }, place) => `${shape}` !== `${model.inputs[place].shape}`);
  }

  static async load(source: Source, settings: Settings): Promise<Session> {
    return new Session(await loadOnnx(source, { externalData: settings.externalData }), settings);
  }

  /** Gives the outputs of these names, which the caller then owns. `inHeap` finds a feed that needs no copy. */
  run(
    feeds: Readonly<Record<string, PlainTensor>>,
    names: readonly string[],
    inHeap?: (feed: PlainTensor) => Tensor | undefined,
  ): Tensor[] {
    let results: Tensor[] = [];
    const run = () => {
      if (this.isReleased) refuse(DisposedError, "the session was released");
      const tensors: Record<string, Tensor> = Object.create(null);
      for (const name of Object.keys(feeds))
        tensors[name] = inHeap?.(feeds[name]) ?? copyIn(feeds[name], () => `the input ${quote(name)}`);
      for (const name of this.scalars) if (tensors[name].size === 1) tensors[name] = tensors[name].reshape([]);
      for (const input of this.narrowed) {
        const { shape } = tensors[input.name];
        if (input.shape?.some((size, dim) => typeof size === "number" && size !== shape[dim]))
          refuseFeed(ShapeError, input, `it has shape [${shape.join(", ")}]`);
      }
      results = this.runModel(tensors, names).map((output, place) => {
        if (isTensor(output) && output.dtype !== "bfloat16") return output;
        const fault = isTensor(output) ? "is bfloat16" : "is not a tensor";
        return refuse(
          DTypeError,
          `the output ${quote(names[place])} ${fault}, which only smolder-tensor/onnx can give`,
        );
      });
      // Kept, and not returned, so that the scope has nothing to search.
      for (const result of results) result.keep();
    };
    scoped("run", () => during("run", run));
    return results;
  }

  release(): void {
    if (!this.isReleased) this.model.dispose();
    this.isReleased = true;
  }
}
