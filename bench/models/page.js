// One trial's page. hosts.js serves these paths.
import { runTrial } from "./trial.js";

const peer = (path) => new URL(`/peers/${path}`, location.href).href;

const host = {
  file: (path) => fetch(`/models/${path}`),
  ort: () => import(peer("onnxruntime-web/dist/ort.wasm.min.mjs")),
  async wllama() {
    const { Wllama } = await import(peer("@wllama/wllama/esm/index.js"));
    const wllama = new Wllama({ default: peer("@wllama/wllama/esm/wasm/wllama.wasm") }, { suppressNativeLog: true });
    wllama.setCompat(null); // Its fallback would come from a CDN.
    return wllama;
  },
};

globalThis.runTrial = (job) => runTrial(job, host);
