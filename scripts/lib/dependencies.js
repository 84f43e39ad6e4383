import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { run, say } from "./run.js";

/**
 * Installs a folder's npm packages, unless they are newer than its lock file.
 * @param {string} folder
 */
export function installDependencies(folder) {
  const installed = join(folder, "node_modules", ".package-lock.json");
  const lock = join(folder, "package-lock.json");
  if (existsSync(installed) && (!existsSync(lock) || statSync(installed).mtimeMs >= statSync(lock).mtimeMs)) return;
  say("installing npm packages");
  // Scripts are off, or this package's own `prepare` would start another build.
  run("npm", ["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--no-dry-run"], {
    cwd: folder,
    advice: "Check the connection to the npm registry, and run this again.",
  });
}
