// Given to Node's --import, makes "smolder-tensor" the checked build. The same file is the loader's hook.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const checked = new URL("../../build/checked/dist/", import.meta.url);

export function resolve(specifier, context, next) {
  const [name, entry = "index"] = specifier.split("/");
  return next(name === "smolder-tensor" ? `${checked}${entry}.js` : specifier, context);
}

if (isMainThread) register(import.meta.url);
