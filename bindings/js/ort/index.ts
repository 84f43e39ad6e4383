// ONNX Runtime Web's API. `Tensor`, `InferenceSession` and `env` are those of `onnxruntime-common`, in a copy of
// this package's own, so that they never meet the backends of another runtime in the same program.
import * as common from "onnxruntime-common";
import { backend } from "./backend.js";

export * from "onnxruntime-common";

const { env, registerBackend, Tensor } = common;
const PROVIDERS = ["cpu", "wasm"];
const PRIORITY = 10;

for (const name of PROVIDERS) registerBackend(name, backend, PRIORITY);

Object.assign(env.versions, { web: env.versions.common });

// Libraries prefetch the files that an object here names, so the names are dropped.
let wasmPaths: unknown;
Object.defineProperty(env.wasm, "wasmPaths", {
  get: () => wasmPaths,
  set(value) {
    wasmPaths = value && typeof value === "object" ? {} : value;
  },
  enumerable: true,
  configurable: true,
});

// An app's own copy of `onnxruntime-common` makes tensors too, which must count as fetches.
Object.defineProperty(Tensor, Symbol.hasInstance, {
  value(this: unknown, value: object | undefined) {
    const isOwn = Function.prototype[Symbol.hasInstance].call(this, value);
    return isOwn || (this === Tensor && typeof Object(value).getData === "function" && "dataLocation" in Object(value));
  },
});

/**
 * The execution providers that run, as `onnxruntime-node` lists its own.
 *
 * @example
 * ```ts
 * import { listSupportedBackends } from "smolder-tensor/ort";
 *
 * listSupportedBackends().map(({ name }) => name); // ["cpu", "wasm"]
 * ```
 */
export const listSupportedBackends = (): { name: string; bundled: boolean }[] =>
  PROVIDERS.map((name) => ({ name, bundled: true }));

const ort: typeof common & { listSupportedBackends: typeof listSupportedBackends } = {
  ...common,
  listSupportedBackends,
};

export default ort;
