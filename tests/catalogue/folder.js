// The files of the catalogue's models. Each is downloaded or exported once, into the cache.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { pythonWith } from "../../scripts/lib/python.js";
import { cacheDir, run, say } from "../../scripts/lib/run.js";

export const CATALOGUE_CACHE = join(cacheDir, "models", "catalogue");

const here = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));

/** The Python that has the exporters and native ONNX Runtime. */
export const cataloguePython = () => pythonWith("catalogue", here("requirements.txt"));

/**
 * The folder with a model's `model.onnx`, its cases, and `model.onnx.data` if it has external data.
 * @param {string} name
 */
export function modelFolder(name) {
  const folder = join(CATALOGUE_CACHE, name);
  if (!existsSync(folder)) {
    say(`making ${folder} (once)`);
    run(cataloguePython(), ["-B", here("make"), CATALOGUE_CACHE, name]);
  }
  return folder;
}
