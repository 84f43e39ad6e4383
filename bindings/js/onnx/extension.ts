// Loads the wasm of src/graph and src/onnx, which scripts/lib/split.js has taken out of the core. It comes inside a
// script, so it needs nothing of a bundler or a server, wherever the core's file came from.
import { InitError } from "../core/errors.js";
import { core } from "../core/wasm.js";
import { unpack } from "../host/embedded.js";
import { features } from "../host/init.js";

let loading: Promise<void> | undefined;

async function load(): Promise<void> {
  const embedded = await (features().relaxedSimd ? import("#onnx-relaxed-wasm") : import("#onnx-baseline-wasm"));
  if (!embedded.base64) return;
  const isShared = String(core.HEAPU8.buffer).includes("Shared");
  // Workers need none of it: they run only kernels, and each has a table of its own.
  await WebAssembly.instantiate(await unpack(embedded, isShared), { core: Reflect.get(core, "wasmExports") });
}

/** Later calls wait for the first, unless it failed, when they try again. */
export function loadExtension(): Promise<void> {
  loading ??= load().catch((cause) => {
    loading = undefined;
    throw new InitError(`loadOnnx: could not load the package's ONNX code: ${cause?.message ?? cause}`, { cause });
  });
  return loading;
}
