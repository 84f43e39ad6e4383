// The worker's side of `env.wasm.proxy`. scripts/lib/bundle.js makes it one script, with no wasm of its own.
import { expose, transfer } from "comlink";
import { DisposedError } from "../core/errors.js";
import { setLocator } from "../host/builds.js";
import type { WasmSource } from "../host/compile.js";
import type { Embedded } from "../host/embedded.js";
import { features, init } from "../host/init.js";
import type { Source } from "../io/source.js";
import { loadExtension } from "../onnx/extension.js";
import { type PlainTensor, takeData } from "./elements.js";
import { Session, type Settings } from "./session.js";

const sessions = new Map<number, Session>();
let nextId = 0;

const service = {
  /** `wasm` has the file without threads, and then the one with them. Gives the count of threads. */
  async start(threads: number | undefined, wasm: WasmSource[], extension: Embedded) {
    setLocator(({ isShared }) => wasm[Number(isShared)]);
    await init({ threads });
    await loadExtension(extension);
    return features().threads;
  },

  async open(job: Settings & { source: Source }) {
    const session = await Session.load(job.source, job);
    sessions.set(nextId, session);
    return { id: nextId++, signature: session.signature };
  },

  run(id: number, feeds: Record<string, PlainTensor>, names: string[]): PlainTensor[] {
    const session = sessions.get(id);
    if (!session) throw new DisposedError("run: the session was released");
    const outputs = session
      .run(feeds, names)
      .map((tensor) => ({ type: tensor.dtype, dims: tensor.shape, data: takeData(tensor) }));
    return transfer(
      outputs,
      outputs.map(({ data }) => data.buffer),
    );
  },

  release(id: number) {
    sessions.get(id)?.release();
    sessions.delete(id);
  },
};

export type Service = typeof service;

expose(service);
postMessage("ready");
