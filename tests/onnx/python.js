// Runs the scripts of generate/, which need the onnx packages, and keeps what they write in the cache.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { filesIn } from "../../scripts/lib/files.js";
import { pythonWith } from "../../scripts/lib/python.js";
import { cacheDir, root, run } from "../../scripts/lib/run.js";

const folder = join(root, "tests/onnx/generate");

const python = () => pythonWith("onnx-operators", join(folder, "requirements.txt"));

/**
 * One value for each line that the script writes. They are made again whenever a file of generate/ changes.
 * @param {string} script
 * @param {string[]} args
 */
export function generated(script, ...args) {
  const hash = createHash("sha256").update([script, ...args].join());
  for (const path of filesIn(folder, /\.(py|txt)$/)) hash.update(readFileSync(path));
  const path = join(cacheDir, `onnx-cases-${hash.digest("hex").slice(0, 16)}.jsonl`);
  if (!existsSync(path)) {
    const partial = `${path}.${process.pid}`;
    run(python(), ["-B", join(folder, script), partial, ...args]);
    renameSync(partial, path);
  }
  return readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}
