// Installs pinned programs from conda-forge into the cache.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir, output, run, say } from "./run.js";

export const findConda = () => ["micromamba", "mamba", "conda"].find((name) => output(name, ["--version"]));

/** @param {string[]} packages */
const prefixOf = (packages) => join(cacheDir, packages[0].replace("=", "-"));

/** Written last, so that an interrupted install is done again. @param {string[]} packages */
const stampOf = (packages) => join(prefixOf(packages), ".installed");

/** @param {string[]} packages */
export const isInstalled = (packages) => existsSync(stampOf(packages));

/**
 * The folder of an environment with these packages, installed if need be. The first one names it.
 * @param {string[]} packages
 */
export function condaEnvironment(packages) {
  const prefix = prefixOf(packages);
  if (isInstalled(packages)) return prefix;
  say(`installing ${packages.join(", ")} from conda-forge into ${prefix} (once)`);
  rmSync(prefix, { recursive: true, force: true });
  const channel = ["--override-channels", "--channel", "conda-forge"];
  run(findConda() ?? "micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...packages], {
    advice: "This needs micromamba, mamba or conda on PATH, and a connection to conda-forge.",
  });
  writeFileSync(stampOf(packages), "");
  return prefix;
}
