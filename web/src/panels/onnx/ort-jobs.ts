// Runs the same file, on the same inputs, in ONNX Runtime Web.
import { measure } from "../../../../bench/lib/measure.js";
import { loadPeer, urlOfPeer } from "../../lib/peers.js";
import { Problem } from "../../lib/problem.js";
import { BUDGET_MS, differenceOf, type Plain, type Source } from "./shared.js";

const NOT_LOADED = "Could not load ONNX Runtime Web. Check the connection.";

const bytesOf = async (file: File) => new Uint8Array(await file.arrayBuffer());

function halves(data: Plain["data"]): unknown {
  const Float16Array = Reflect.get(globalThis, "Float16Array");
  if (!Float16Array) throw new Problem("This browser has no 16-bit floats, which the comparison needs.");
  return Float16Array.from(data);
}

export async function compare(
  source: Source,
  values: { feeds: Plain[]; outputs: Plain[] },
  threads: number,
  pageUrl: string,
) {
  const ort = await loadPeer(pageUrl, "onnxruntime-web/wasm").catch(() => Promise.reject(new Problem(NOT_LOADED)));
  Object.assign(ort.env.wasm, { numThreads: threads, wasmPaths: urlOfPeer(pageUrl, "onnxruntime-web/dist/") });
  const model = await bytesOf(source.file);
  const externalData = await Promise.all(
    source.others.map(async (file) => ({ path: file.name, data: await bytesOf(file) })),
  );
  // Where a browser lacks them, it would give their bits as integers.
  if (values.outputs.some(({ dtype }) => dtype === "float16")) halves(new Float32Array());
  const arrays = values.feeds.map(({ dtype, data }) => (dtype === "float16" ? halves(data) : data));
  try {
    const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: "all", externalData });
    const feeds = Object.fromEntries(
      values.feeds.map(({ name, dtype, shape }, place) => [name, new ort.Tensor(dtype, arrays[place], shape)]),
    );
    const outputs = Object.entries<{ dims: number[]; data: Plain["data"] }>(await session.run(feeds));
    const theirs = Object.fromEntries(outputs.map(([name, { dims, data }]) => [name, { shape: dims, data }]));
    return { ms: await measure(() => session.run(feeds), BUDGET_MS), ...differenceOf(values.outputs, theirs) };
  } catch (error) {
    console.warn(error);
    const { message = "" } = Object(error);
    if (/no available backend/.test(message)) throw new Problem(NOT_LOADED);
    const reason = /ERROR_MESSAGE: (.*)/.exec(message)?.[1];
    throw new Problem(`ONNX Runtime Web cannot run this model${reason ? `. It says: ${reason.slice(0, 300)}` : "."}`);
  }
}
