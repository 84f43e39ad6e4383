// transformers.js in Node, and ONNX Runtime Web in place of the native binding that it asks for.
import Module, { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

export const importTransformers = (appsDir) =>
  import(pathToFileURL(join(appsDir, "node_modules/@huggingface/transformers/dist/transformers.node.mjs")));

/** Gives the runtime. Its own files are named, or transformers.js would take them from a CDN. */
export function useOnnxRuntimeWeb(peersDir) {
  const require = createRequire(join(peersDir, "package.json"));
  const path = require.resolve("onnxruntime-web");
  const resolve = Module._resolveFilename;
  Module._resolveFilename = (name, ...rest) => (name === "onnxruntime-node" ? path : resolve(name, ...rest));
  const runtime = require(path);
  runtime.env.wasm.wasmPaths = `${pathToFileURL(dirname(path))}/`;
  runtime.env.logLevel = "error";
  return runtime;
}
