// What every script needs: where things are, and running a program.
import "./bootstrap.js";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Tools live outside the checkout, so that clones share them. */
export const cacheDir =
  process.env.SMOLDER_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "smolder-tensor");

/** npm, emcmake and emsdk are batch files on Windows, which it knows how to start. An import would be resolved too early. @type {typeof import("cross-spawn")} */
const crossSpawn = createRequire(import.meta.url)("cross-spawn");

/** A failure whose message tells the user what to do, and so needs no stack. */
export class SetupError extends Error {}

/**
 * Progress goes to standard error, since `npm pack --json` owns standard output.
 * @param {string} message
 */
export const say = (message) => console.error(`smolder-tensor: ${message}`);

/** @typedef {import("node:child_process").SpawnSyncOptions} Options */

/** @type {(command: string, args: string[], options: Options) => import("node:child_process").SpawnSyncReturns<string>} */
const spawn = (command, args, options) => crossSpawn.sync(command, args, { cwd: root, ...options, encoding: "utf8" });

/**
 * Runs a program in view, and throws `advice` if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {Options & { advice?: string }} options
 */
export function run(command, args, { advice = "See the output above.", ...options } = {}) {
  const { status, error } = spawn(command, args, { stdio: ["ignore", 2, 2], ...options });
  if (status !== 0) throw new SetupError(`${command} failed${error ? ` (${error.message})` : ""}. ${advice}`);
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string} command
 * @param {string[]} args
 * @param {Options} options
 */
export function output(command, args, options = {}) {
  const { status, stdout } = spawn(command, args, options);
  return status === 0 ? stdout : undefined;
}

/** @param {string[]} folders */
export const pathWith = (...folders) => [...folders, process.env.PATH].join(delimiter);

/**
 * Runs a script's body, and ends with a plain message if the set-up fails.
 * @param {() => unknown} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    say(error.message);
    process.exitCode = 1;
  }
}
