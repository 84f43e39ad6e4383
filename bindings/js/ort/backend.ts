// What `onnxruntime-common` asks of a backend. It has checked the forms of the arguments, and chosen the provider.
import {
  type Backend,
  env,
  type InferenceSession,
  type InferenceSessionHandler,
  type Tensor,
} from "onnxruntime-common";
import { expected } from "../core/arguments.js";
import { DTypeError, ShapeError, TensorError } from "../core/errors.js";
import { features, init } from "../host/init.js";
import { quote } from "../io/refusal.js";
import type { Source } from "../io/source.js";
import { bytesOf } from "./elements.js";
import { inHeap, outputOf } from "./outputs.js";
import type { Runner } from "./proxy.js";
import { Session, type Settings } from "./session.js";

const MOST_THREADS = 64;

function settingsOf({ externalData, freeDimensionOverrides }: InferenceSession.SessionOptions): Settings {
  const sizes = new Map(Object.entries(freeDimensionOverrides ?? {}));
  for (const [name, size] of sizes) {
    if (!Number.isInteger(size) || size < 0)
      expected(`create: the override of ${quote(name)}`, "a non-negative integer", size);
  }
  if (externalData != null && !Array.isArray(externalData)) expected("create: externalData", "an array", externalData);
  const files = (externalData ?? []).map((file): [string, Source] => {
    if (typeof file === "string") return [file, file];
    if (typeof file?.path !== "string") expected("create: each of externalData", "a path, or { path, data }", file);
    return [file.path, file.data];
  });
  return { externalData: Object.fromEntries(files), sizes };
}

/** ONNX Runtime Web takes the count from `env`, and its Node binding from a session. Any other value means the default. */
function threadsFor({ intraOpNumThreads }: InferenceSession.SessionOptions): number | undefined {
  const count = [env.wasm.numThreads, intraOpNumThreads].find((given) => Number.isInteger(given) && Number(given) > 0);
  return count && Math.min(count, MOST_THREADS);
}

async function open(source: Source, settings: Settings, threads: number | undefined): Promise<Runner> {
  const proxy =
    env.wasm.proxy && "document" in globalThis ? await (await import("./proxy.js")).startProxy(threads) : undefined;
  if (!proxy) await init({ threads });
  env.wasm.numThreads = proxy?.threads ?? features().threads;
  if (proxy) return proxy.open(source, settings);
  const session = await Session.load(source, settings);
  return {
    signature: session.signature,
    run: (feeds, names) => session.run(feeds, names, inHeap).map((tensor, place) => outputOf(names[place], tensor)),
    release: () => session.release(),
  };
}

function checkTarget(name: string, target: Tensor, { type, dims }: Tensor): void {
  if (target.type === type && `${target.dims}` === `${dims}`) return;
  const Kind = target.type === type ? ShapeError : DTypeError;
  const given = `${target.type} [${target.dims.join(", ")}]`;
  throw new Kind(`run: the output ${quote(name)} is ${type} [${dims.join(", ")}], but the tensor for it is ${given}`);
}

function handlerOf(runner: Runner): InferenceSessionHandler {
  const { inputMetadata, outputMetadata } = runner.signature;
  return {
    inputMetadata,
    outputMetadata,
    inputNames: inputMetadata.map(({ name }) => name),
    outputNames: outputMetadata.map(({ name }) => name),
    async run(feeds, fetches, { terminate }) {
      if (terminate) throw new TensorError("run: it was stopped by the option terminate");
      const names = Object.keys(fetches);
      const outputs = await runner.run(feeds, names);
      const targets = names.map((name) => fetches[name]);
      for (const [place, target] of targets.entries()) if (target) checkTarget(names[place], target, outputs[place]);
      for (const [place, target] of targets.entries())
        if (target) bytesOf(target.data as Uint8Array).set(bytesOf(outputs[place].data as Uint8Array));
      return Object.fromEntries(names.map((name, place) => [name, targets[place] ?? outputs[place]]));
    },
    dispose: async () => runner.release(),
    startProfiling() {},
    endProfiling() {},
  };
}

export const backend: Backend = {
  // The wasm is loaded with the first session, since a backend whose `init` has failed is never tried again.
  async init() {},
  createInferenceSessionHandler: async (source, options = {}) =>
    handlerOf(await open(source, settingsOf(options), threadsFor(options))),
};
