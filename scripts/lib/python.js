// Python environments in the cache, for the oracles and exporters that tests and benchmarks use.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir, run, say } from "./run.js";

/**
 * The interpreter of an environment with the packages of a requirements file, which are installed if need be.
 * @param {string} name
 * @param {string} requirements The file's path.
 */
export function pythonWith(name, requirements) {
  const folder = join(cacheDir, `${name}-python`);
  const isWindows = process.platform === "win32";
  const python = join(folder, isWindows ? "Scripts/python.exe" : "bin/python");
  const stamp = join(folder, ".installed");
  const wanted = readFileSync(requirements, "utf8");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return python;
  say(`installing Python packages into ${folder} (once)`);
  const advice = "This needs Python 3.11 or later, with venv and pip.";
  if (!existsSync(python)) run(isWindows ? "python" : "python3", ["-m", "venv", folder], { advice });
  run(python, ["-m", "pip", "install", "--quiet", "--no-compile", "--requirement", requirements], { advice });
  writeFileSync(stamp, wanted);
  return python;
}
