import { features, init, profile, scope, type Tensor, tensor } from "smolder-tensor";
import { loadOnnx, type OnnxModel } from "smolder-tensor/onnx";
import { measure } from "../../../../bench/lib/measure.js";
import { nameOf, Problem } from "../../lib/problem.js";
import { snapshotOf } from "../../lib/snapshot.js";
import type { Choices } from "./defaults.js";
import { feedsOf, givenTensors } from "./feeds.js";
import { BUDGET_MS, type Plain, type Source } from "./shared.js";

await init();

const MOST_PREVIEWS = 4;

let loaded: { id: number; model: OnnxModel } | undefined;

/** Loads it, unless it is loaded: a Stop ends the worker. */
async function modelOf({ id, file, others }: Source): Promise<OnnxModel> {
  if (loaded?.id === id) return loaded.model;
  loaded?.model.dispose();
  loaded = undefined;
  const externalData = Object.fromEntries(others.map((other) => [other.name, other]));
  loaded = { id, model: await loadOnnx(file, { externalData }) };
  return loaded.model;
}

export interface Opening {
  signature?: Pick<OnnxModel, "inputs" | "outputs" | "metadata">;
  /** Or else, the ops that the model needs and the library lacks. */
  missing?: string[];
}

export async function open(source: Source): Promise<Opening> {
  try {
    const { inputs, outputs, metadata } = await modelOf(source);
    return { signature: { inputs, outputs, metadata } };
  } catch (error) {
    if (nameOf(error) !== "FormatError") throw error;
    const reason = (error as Error).message.replace(/^loadOnnx: /, "");
    const missing = reason.split("operators that are not supported:")[1]?.match(/\S+ \(version \d+\)(?=, in )/g);
    if (missing) return { missing };
    const beside = /the external data "(.*)" cannot be found/.exec(reason)?.[1];
    const advice = beside && `its weights are in “${beside}”. Choose that file together with the model`;
    throw new Problem(`“${source.file.name}” cannot be opened: ${advice ?? reason}.`);
  }
}

/** The names of the inputs that the files give. */
export async function inputsIn(source: Source, files: File[]): Promise<string[]> {
  return [...(await givenTensors((await modelOf(source)).inputs, files)).keys()];
}

const plainOf = (name: string, x: Tensor): Plain => ({ name, dtype: x.dtype, shape: x.shape, data: x.data() });

/** The items of a sequence stand alone, and an empty optional is left out. */
const tensorsOf = (outputs: Record<string, Tensor | Tensor[] | undefined>): [string, Tensor][] =>
  Object.entries(outputs).flatMap(([name, value = []]): [string, Tensor][] =>
    Array.isArray(value) ? value.map((item, place) => [`${name}[${place}]`, item]) : [[name, value]],
  );

/** The last run's, for a comparison. */
let values: { feeds: Plain[]; outputs: Plain[] };

export const lastValues = () => values;

export async function run(source: Source, choices: Choices) {
  const model = await modelOf(source);
  const { inputs } = model;
  const feeds = feedsOf(inputs, choices, await givenTensors(inputs, choices.files));
  const forward = (tensors: Tensor[]) =>
    tensorsOf(
      model.forward(
        Object.fromEntries(inputs.map(({ name, isSequence }, i) => [name, isSequence ? [tensors[i]] : tensors[i]])),
      ),
    );
  const previews = scope(() => {
    const outputs = forward(feeds);
    values = {
      feeds: inputs.map(({ name, dtype }, place) => plainOf(name, dtype ? feeds[place].cast(dtype) : feeds[place])),
      outputs: outputs.map(([name, x]) => plainOf(name, x)),
    };
    const shown = outputs.filter(([, x]) => x.size > 0).slice(0, MOST_PREVIEWS);
    return shown.map(([name, x]) => ({ name, ...snapshotOf(x) }));
  });
  // From arrays to arrays, which is the only way that ONNX Runtime Web can be called.
  const roundTrip = () =>
    scope(() => {
      const copies = values.feeds.map(({ data, shape }, place) => tensor(data, { shape, dtype: inputs[place].dtype }));
      for (const [, output] of forward(copies)) output.data();
    });
  const ms = await measure(roundTrip, BUDGET_MS);
  // Over many runs, an op that is quicker than the clock's step still gets its share.
  const runs = Math.ceil(BUDGET_MS / 2 / ms);
  const { ops } = profile(() => {
    for (let done = 0; done < runs; done++) scope(() => void forward(feeds));
  });
  for (const feed of feeds) feed.dispose();
  return {
    ms,
    threads: features().threads,
    ops: ops.map(({ name, calls, ms: total }) => ({ name, calls: calls / runs, ms: total / runs })),
    previews,
    outputCount: values.outputs.length,
  };
}
