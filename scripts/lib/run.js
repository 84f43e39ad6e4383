// What every script needs: where things are, and running a program.
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Tools live outside the checkout, so that clones share them. */
export const cacheDir =
  process.env.SMOLDER_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "smolder-tensor");

/** A failure whose message tells the user what to do, and so needs no stack. */
export class SetupError extends Error {}

/**
 * Progress goes to standard error, since `npm pack --json` owns standard output.
 * @param {string} message
 */
export const say = (message) => console.error(`smolder-tensor: ${message}`);

/** @typedef {import("node:child_process").SpawnSyncOptions} Options */

/** npm, emcmake and emsdk are batch files on Windows, which only a shell can start. @type {(command: string, args: string[], options: Options) => import("node:child_process").SpawnSyncReturns<string>} */
const spawn = (command, args, options) => {
  const shell = process.platform === "win32";
  const quote = (/** @type {string} */ word) => (shell && word.includes(" ") ? `"${word}"` : word);
  return spawnSync(quote(command), args.map(quote), { cwd: root, shell, ...options, encoding: "utf8" });
};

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
