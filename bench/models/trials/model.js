// One model of the catalogue, through ONNX Runtime's API. Feeds start in JavaScript arrays, and outputs end there.
import { measure } from "../../lib/measure.js";

/** Apps feed a key-value cache back, and never read it. */
const isCache = (name) => name.startsWith("present");

export async function runModel({ library, path, dataFile, feeds, threads, budgetMs, isFromBytes }, host) {
  const sourceOf = (file) => (isFromBytes ? host.bytesOf(file) : host.locate(file));
  const model = await sourceOf(`${path}/model.onnx`);
  const externalData = dataFile ? [{ path: dataFile, data: await sourceOf(`${path}/${dataFile}`) }] : [];

  const start = performance.now();
  const { InferenceSession, Tensor } = await host.runtime(library, threads);
  const options = { executionProviders: ["wasm"], graphOptimizationLevel: "all", logSeverityLevel: 3, externalData };
  const session = await InferenceSession.create(model, options);
  const tensors = Object.fromEntries(feeds.map(({ name, type, data, dims }) => [name, new Tensor(type, data, dims)]));
  const read = session.outputNames.filter((name) => !isCache(name));
  let outputs;
  const run = async () => {
    outputs = await session.run(tensors);
    return read.map((name) => outputs[name].data);
  };
  await run();
  const firstMs = performance.now() - start;

  const ms = await measure(run, budgetMs);
  const peakBytes = host.peakBytes();
  const answer = Object.entries(outputs).map(([name, { type, dims, data }]) => ({ name, type, dims, data }));
  return { answer, ms, firstMs, peakBytes };
}
