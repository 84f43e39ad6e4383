// Checks the layout that docs/architecture.md describes.
import { readFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { filesIn } from "./files.js";
import { root } from "./run.js";

/** In each list, a folder may use only itself and those before it. */
const LAYERS = {
  src: ["simd", "runtime", "kernels", "tensor", "autodiff", "primitives", "ops", "graph", "onnx"],
  "bindings/js": ["core", "host", "functions", "methods", "nn", "optim", "io", "onnx", "ort"],
};
const MOST_FILES = 30;

/** The paths that a file includes or imports. @param {string} path */
function dependenciesOf(path) {
  const text = readFileSync(join(root, path), "utf8");
  if (path.startsWith("src/")) return [...text.matchAll(/^#include "(.+)"/gm)].map(([, name]) => `src/${name}`);
  return [...text.matchAll(/^[^*\n]*(?:from|import) "(\..+)"/gm)].map(([, name]) => posix.join(dirname(path), name));
}

/** @param {[string, string[]]} tree */
function wrongWayIn([top, layers]) {
  const rankOf = (/** @type {string} */ path) => layers.indexOf(path.slice(top.length + 1).split("/")[0]);
  return filesIn(top, new RegExp(`^${top}/.+/.+\\.(h|cpp|ts)$`)).flatMap((path) => {
    if (rankOf(path) < 0) return [`${path} is in no known layer`];
    const higher = dependenciesOf(path).filter((used) => rankOf(used) > rankOf(path));
    return higher.map((used) => `${path} uses ${used}, which is in a higher layer`);
  });
}

function crowdedFolders() {
  const folders = ["src", "bindings", "tests", "bench", "scripts"].flatMap((top) => filesIn(top)).map(dirname);
  return [...new Set(folders)]
    .filter((folder) => folders.filter((other) => other === folder).length > MOST_FILES)
    .map((folder) => `${folder} has more than ${MOST_FILES} files; group them by family`);
}

export const layoutFaults = () => [...Object.entries(LAYERS).flatMap(wrongWayIn), ...crowdedFolders()];
