import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { root } from "./run.js";

/**
 * The files under a folder of the checkout whose names match, sorted. A missing folder has none.
 * @param {string} folder
 * @param {RegExp} pattern
 */
export function filesIn(folder, pattern = /./) {
  if (!existsSync(resolve(root, folder))) return [];
  return readdirSync(resolve(root, folder), { recursive: true, encoding: "utf8" })
    .map((name) => `${folder}/${name.replaceAll("\\", "/")}`)
    .filter((path) => pattern.test(path) && statSync(resolve(root, path)).isFile())
    .sort();
}

/**
 * Changes when one of these files, or a file in one of these folders, is written, added or removed.
 * @param {string[]} paths
 */
export function fingerprint(paths) {
  const isFile = (/** @type {string} */ path) => statSync(resolve(root, path), { throwIfNoEntry: false })?.isFile();
  const hash = createHash("sha256");
  for (const path of paths.flatMap((path) => (isFile(path) ? [path] : filesIn(path)))) {
    hash.update(`${path} ${statSync(resolve(root, path)).mtimeMs}\n`);
  }
  return hash.digest("hex");
}
