// One trial's page. hosts.js serves these paths, and maps ONNX Runtime's names to the library on trial.
import { runGeneration } from "./trials/generation.js";
import { runModel } from "./trials/model.js";

const peer = (path) => new URL(`/peers/${path}`, location.href).href;

const host = {
  locate: (path) => `/models/${path}`,
  bytesOf: async (path) => new Uint8Array(await (await fetch(host.locate(path))).arrayBuffer()),
  async runtime(_library, numThreads) {
    const runtime = await import("onnxruntime-web/webgpu");
    Object.assign(runtime.env.wasm, { numThreads, wasmPaths: peer("onnxruntime-web/dist/") });
    return runtime;
  },
  transformers: () => import("@huggingface/transformers"),
  async wllama() {
    const { Wllama } = await import(peer("@wllama/wllama/esm/index.js"));
    const wllama = new Wllama({ default: peer("@wllama/wllama/esm/wasm/wllama.wasm") }, { suppressNativeLog: true });
    wllama.setCompat(null); // Its fallback would come from a CDN.
    return wllama;
  },
  peakBytes() {},
};

const TRIALS = {
  model: runModel,
  generation: runGeneration,
  gguf: async (...args) => (await import("./trials/gguf.js")).runGguf(...args),
};

globalThis.runTrial = (job) => TRIALS[job.trial](job, host);
