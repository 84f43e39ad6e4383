import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NPM_INSTALL } from "./bootstrap.js";
import { cacheDir, run, say } from "./run.js";

/** @param {string} folder @param {string[]} args */
export function npmInstall(folder, ...args) {
  run("npm", [...NPM_INSTALL.split(" "), ...args], {
    cwd: folder,
    advice: "Check the connection to the npm registry, and run this again.",
  });
}

/**
 * Installs the packages of a manifest into a folder of the cache, unless they are there, and gives the folder.
 * @param {string} name
 * @param {string} manifest The path of a package.json.
 * @param {string[]} built Those whose install scripts must run.
 * @param {string[]} flags For `npm install`.
 */
export function cachedPackages(name, manifest, built = [], flags = []) {
  const folder = join(cacheDir, name);
  const stamp = join(folder, ".installed");
  const wanted = readFileSync(manifest, "utf8");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return folder;
  say(`installing the ${name} into ${folder} (once)`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), wanted);
  npmInstall(folder, ...flags);
  if (built.length > 0) run("npm", ["rebuild", "--prefix", folder, ...built], { cwd: folder });
  writeFileSync(stamp, wanted);
  return folder;
}
