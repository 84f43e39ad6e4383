import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir, run, say } from "./run.js";

/**
 * Scripts are off, or this package's own `prepare` would start another build. The last flags undo what an
 * enclosing `npm pack --dry-run` or `npm install --global` passes down.
 * @param {string} folder
 * @param {string[]} args
 */
export function npmInstall(folder, ...args) {
  const flags = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--no-dry-run", "--no-global"];
  run("npm", ["install", "--prefix", folder, ...flags, ...args], {
    cwd: folder,
    advice: "Check the connection to the npm registry, and run this again.",
  });
}

/**
 * Installs a folder's npm packages, unless they are newer than its lock file.
 * @param {string} folder
 */
export function installDependencies(folder) {
  const installed = join(folder, "node_modules", ".package-lock.json");
  const lock = join(folder, "package-lock.json");
  if (existsSync(installed) && (!existsSync(lock) || statSync(installed).mtimeMs >= statSync(lock).mtimeMs)) return;
  say("installing npm packages");
  npmInstall(folder);
}

/**
 * Installs the packages of a manifest into a folder of the cache, unless they are there, and gives the folder.
 * @param {string} name
 * @param {string} manifest The path of a package.json.
 * @param {string[]} built Those whose install scripts must run.
 */
export function cachedPackages(name, manifest, built = []) {
  const folder = join(cacheDir, name);
  const stamp = join(folder, ".installed");
  const wanted = readFileSync(manifest, "utf8");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return folder;
  say(`installing the ${name} into ${folder} (once)`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), wanted);
  npmInstall(folder);
  if (built.length > 0) run("npm", ["rebuild", "--prefix", folder, ...built], { cwd: folder });
  writeFileSync(stamp, wanted);
  return folder;
}
