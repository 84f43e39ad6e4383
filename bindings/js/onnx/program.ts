// A model as the core takes it: see src/onnx/load/session.h. JavaScript holds it as tensors and nothing else, so it
// is parked, collected and freed as they are.
import { WeightUse } from "#boundary";
import { handleList, writeList } from "../core/area.js";
import { scalar } from "../core/arguments.js";
import { DisposedError } from "../core/errors.js";
import { generator } from "../core/random.js";
import { Stopwatch } from "../core/stopwatch.js";
import { handle, isTensor, result, results, type Tensor } from "../core/tensor.js";
import { download, upload } from "../core/transfer.js";
import { call, checked, core, numberFrom, refuse } from "../core/wasm.js";
import type { Handle, TensorsStatus } from "../core/wire.js";
import type { OnnxValue } from "./feeds.js";
import type { Names } from "./label.js";
import { listen, nameFailedNode, textAt } from "./listener.js";

/** A weight, or an input of the graph. */
export interface Role {
  name: string;
  /** The dim that counts outputs, if it is the weight of a product. */
  outputDim: 0 | 1 | undefined;
  isEmbedding: boolean;
  /** If it is stored as panels, the columns of its matrix. */
  columns: number;
}

export const matrixOfPanels = (panels: Tensor, columns: number): Tensor =>
  result(core.onnxMatrixOfPanels(handle(panels), columns));

function flatten(values: readonly OnnxValue[]): Handle[] {
  const handles: Handle[] = [];
  for (const value of values) {
    if (isTensor(value)) {
      handles.push(handle(value));
    } else {
      handles.push(0, scalar(value?.length ?? -1, "count"));
      for (const item of value ?? []) handles.push(handle(item));
    }
  }
  return handles;
}

function unflatten(status: TensorsStatus): OnnxValue[] {
  const values: OnnxValue[] = [];
  const length = checked(status) - 1;
  for (let at = 0; at < length; ) {
    const first = core.takeResult(at++);
    if (first !== 0) {
      values.push(result(first));
    } else {
      const counter = core.takeResult(at++);
      const count = core.HEAPF64[core.dataAddress(counter) / 8];
      core.release(counter);
      values.push(count < 0 ? undefined : Array.from({ length: count }, () => result(core.takeResult(at++))));
    }
  }
  return values;
}

/** Call its methods inside a public call. */
export class Program {
  /** The names of the passes that changed the graph. */
  readonly passes = new Set<string>();
  /** One for each weight, and then one for each input. */
  readonly roles: Role[] = [];
  weights: Tensor[];
  private description: Tensor;

  /** Optimizes a model. It frees `weights`, so that a pass which replaces one does not hold both for long. */
  constructor(
    words: Float64Array,
    weights: Tensor[],
    private readonly names: Names,
    isSkipped: (pass: string) => boolean,
  ) {
    const draft = upload(words, [words.length], "float64");
    try {
      checked(core.onnxBuild(handle(draft), handleList(weights.map(handle))));
      for (const weight of weights) weight.dispose();
      listen((pass, hasFired) => {
        if (hasFired) this.passes.add(textAt(pass));
        return Number(!isSkipped(textAt(pass)));
      });
      this.weights = this.namingNodes(() => results(core.onnxCompile(handle(draft))));
    } finally {
      draft.dispose();
    }
    const [description, table] = this.weights.splice(-2);
    this.description = description;
    const rows = download(table) as Int32Array;
    table.dispose();
    for (let at = 0; at < rows.length; at += 3) {
      const [name, use, columns] = rows.subarray(at);
      const outputDim = use === WeightUse.None ? undefined : use === WeightUse.Columns ? 1 : 0;
      this.roles.push({ name: String(names[name]), outputDim, isEmbedding: use === WeightUse.Embedding, columns });
    }
  }

  get tensors(): Tensor[] {
    return [...this.weights, this.description];
  }

  requireAlive(): void {
    if (this.description.isDisposed) refuse(DisposedError, "the model was disposed");
  }

  private namingNodes<Result>(body: () => Result): Result {
    try {
      return body();
    } catch (error) {
      return nameFailedNode(error, this.names);
    }
  }

  /** The description, with its graph built. */
  private built(): Handle {
    // The graph holds the weights, so it must leave the heap first if they are to follow: it is touched last.
    for (const weight of this.weights) handle(weight);
    const description = handle(this.description);
    if (numberFrom(core.onnxIsBuilt(description)) === 0)
      checked(core.onnxBuild(description, handleList(this.weights.map(handle))));
    return description;
  }

  /** Whether the outputs at these places depend on an input. */
  needs(outputs: readonly number[], input: number): boolean {
    return numberFrom(core.onnxNeedsInput(this.built(), writeList(outputs), input)) !== 0;
  }

  /** `runNumber` decides what nodes with a seed of their own draw. */
  run(inputs: readonly OnnxValue[], outputs: readonly number[], runNumber: number): OnnxValue[] {
    const description = this.built();
    const feeds = handleList(flatten(inputs));
    const stream = writeList([generator.seed, generator.draws, runNumber >>> 0]);
    const { running } = Stopwatch;
    if (running.length > 0) {
      listen((opType, isResumed, node) => {
        for (const each of running)
          each.switchTo(each.isByNode ? String(this.names[node]) : textAt(opType), 1 - isResumed);
        return 0;
      });
    }
    const status = core.onnxRun(description, feeds, writeList(outputs), stream, running.length);
    for (const each of running) each.switchTo(call.name, 0);
    const values = this.namingNodes(() => unflatten(status));
    generator.draws = numberFrom(core.onnxDrawCount());
    return values;
  }

  /** Takes over other weights. What the nodes have derived from the old ones goes with the old description. */
  setWeights(weights: Tensor[]): void {
    const old = this.tensors;
    this.description = upload(download(this.description), this.description.shape, "float64").keep();
    this.weights = weights.map((weight) => weight.keep());
    const kept = new Set(weights);
    for (const tensor of old) if (!kept.has(tensor)) tensor.dispose();
  }
}
