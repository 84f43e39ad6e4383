// The page's side of `env.wasm.proxy`. ONNX Runtime takes the caller's buffers away; here they are copied.
import { transfer, wrap } from "comlink";
import type { Tensor as OrtTensor } from "onnxruntime-common";
import { script } from "#ort-worker";
import * as errors from "../core/errors.js";
import { hasRelaxedSimd, locate } from "../host/builds.js";
import type { Source } from "../io/source.js";
import { embeddedExtension } from "../onnx/extension.js";
import { bytesOf, type PlainTensor } from "./elements.js";
import { ortTensor } from "./outputs.js";
import type { Settings, Signature } from "./session.js";
import type { Service } from "./worker.js";

/** A session, here or in the worker. */
export interface Runner {
  signature: Signature;
  run(feeds: Readonly<Record<string, PlainTensor>>, names: string[]): OrtTensor[] | Promise<OrtTensor[]>;
  release(): void | Promise<void>;
}

interface Connection {
  threads: number;
  open(source: Source, settings: Settings): Promise<Runner>;
}

/** An error loses its class on the way. */
function rethrow(error: Error): never {
  const Kind = new Map(Object.entries(errors)).get(error?.name);
  throw Kind ? new Kind(error.message) : error;
}

/** A worker from a blob has no base for URLs, and a message would copy the whole buffer behind a view. */
function portable<Value>(value: Value, buffers: ArrayBuffer[]): Value {
  if (typeof value === "string") return new URL(value, document.baseURI).href as Value;
  if (!ArrayBuffer.isView(value)) return value;
  const copy = value.byteLength > 0 ? bytesOf(value).slice() : new Uint8Array(0);
  buffers.push(copy.buffer);
  return copy as Value;
}

const mapValues = <From, To>(object: Readonly<Record<string, From>>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

/** Undefined if the page's security policy refuses it. */
async function spawn(): Promise<Worker | undefined> {
  // The script comes as text, so it needs nothing of a bundler, and may come from another origin.
  const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  return new Promise<Worker>((resolve, reject) => {
    const worker = new Worker(url, { name: "smolder-tensor" });
    worker.onmessage = () => resolve(worker);
    worker.onerror = reject;
  })
    .catch(() => void console.warn("env.wasm.proxy: a worker from a blob: URL was refused, so models run in the page"))
    .finally(() => URL.revokeObjectURL(url));
}

async function connect(wanted: number | undefined): Promise<Connection | undefined> {
  const relaxedSimd = hasRelaxedSimd();
  const files = [false, true].map(async (isShared) => portable(await locate({ relaxedSimd, isShared }), []));
  const [{ base64, sharing }, ...wasm] = await Promise.all([embeddedExtension(relaxedSimd), ...files]);
  const worker = await spawn();
  if (!worker) return undefined;
  const service = wrap<Service>(worker);
  const threads = await service.start(wanted, wasm, { base64, sharing }).catch((error) => {
    worker.terminate();
    return rethrow(error);
  });
  const abandoned = new FinalizationRegistry<number>((id) => service.release(id));
  return {
    threads,
    async open(source, settings) {
      const buffers: ArrayBuffer[] = [];
      const externalData = mapValues(settings.externalData, (file) => portable(file, buffers));
      const job = { ...settings, externalData, source: portable(source, buffers) };
      const { id, signature } = await service.open(transfer(job, buffers)).catch(rethrow);
      const runner: Runner = {
        signature,
        async run(feeds, names) {
          const buffers: ArrayBuffer[] = [];
          const plain = mapValues(feeds, (feed) => ({
            type: feed?.type,
            dims: feed?.dims && [...feed.dims],
            data: portable(feed?.data, buffers),
          }));
          return (await service.run(id, transfer(plain, buffers), names).catch(rethrow)).map(ortTensor);
        },
        release: () => service.release(id),
      };
      abandoned.register(runner, id);
      return runner;
    },
  };
}

let starting: Promise<Connection | undefined> | undefined;

/** Later calls wait for the first, unless it failed, when they try again. */
export function startProxy(threads: number | undefined): Promise<Connection | undefined> {
  starting ??= connect(threads).catch((error) => {
    starting = undefined;
    throw error;
  });
  return starting;
}
