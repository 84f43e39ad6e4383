// Loads the wasm of src/graph and src/onnx, which scripts/lib/split.js has taken out of the core. It comes inside a
// script, so it needs nothing of a bundler or a server, wherever the core's file came from.
import { InitError } from "../core/errors.js";
import { core } from "../core/wasm.js";
import { type Embedded, unpack } from "../host/embedded.js";
import { features } from "../host/init.js";

let loading: Promise<void> | undefined;

export const embeddedExtension = (relaxedSimd: boolean): Promise<Embedded> =>
  relaxedSimd ? import("#onnx-relaxed-wasm") : import("#onnx-baseline-wasm");

async function load(given: Embedded | undefined): Promise<void> {
  const embedded = given ?? (await embeddedExtension(features().relaxedSimd));
  if (!embedded.base64) return;
  const isShared = String(core.HEAPU8.buffer).includes("Shared");
  // Workers need none of it: they run only kernels, and each has a table of its own.
  await WebAssembly.instantiate(await unpack(embedded, isShared), { core: Reflect.get(core, "wasmExports") });
}

/** Later calls wait for the first, unless it failed, when they try again. A worker that cannot import is `given` it. */
export function loadExtension(given?: Embedded): Promise<void> {
  loading ??= load(given).catch((cause) => {
    loading = undefined;
    throw new InitError(`loadOnnx: could not load the package's ONNX code: ${cause?.message ?? cause}`, { cause });
  });
  return loading;
}
