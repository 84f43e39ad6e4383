// For `node --import smolder-tensor/ort/register`: makes ONNX Runtime's packages resolve to smolder-tensor/ort.
import { builtin } from "../host/node.js";

const PACKAGES = /^onnxruntime-(web|node)($|\/[\w-]+$)/;

type Resolve = (specifier: string, ...rest: unknown[]) => unknown;

/** The parts of `node:module` that differ between versions. */
interface Modules {
  registerHooks?(hooks: { resolve(specifier: string, context: unknown, next: Resolve): unknown }): void;
  register(hooks: string): void;
  createRequire(from: string): NodeJS.Require;
  _resolveFilename: Resolve;
}

const modules = builtin("node:module") as unknown as Modules;
const url = new URL("ort.js", import.meta.url).href;
const load = modules.createRequire(url);

// Node cannot `require` a module that the program is in the middle of importing, unless it has run already.
load("./ort.js");

if (modules.registerHooks) {
  modules.registerHooks({
    resolve: (specifier, context, next) =>
      PACKAGES.test(specifier) ? { url, format: "module", shortCircuit: true } : next(specifier, context),
  });
} else {
  // Before Node 22.15, hooks see `import` alone, and run on a thread of their own.
  const hooks = `export const resolve = (name, context, next) => next(${PACKAGES}.test(name) ? ${JSON.stringify(url)} : name)`;
  modules.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
  const path = load.resolve("./ort.js");
  const resolve = modules._resolveFilename;
  modules._resolveFilename = (specifier, ...rest) =>
    PACKAGES.test(specifier) ? path : resolve.call(modules, specifier, ...rest);
}
