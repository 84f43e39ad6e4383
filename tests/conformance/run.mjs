// Runs conformance cases against a build of smolder-tensor. README.md describes the format.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { describeError, isObject, runCase } from "./case.mjs";

export * from "./case.mjs";

const USAGE =
  "usage: node run.mjs <package dir or entry module> [case files or dirs] [--only regex] [--values-only] [--verbose]";
const FAILURES_SHOWN = 5;
const CONDITIONS = new Set(["node", "import", "default"]);

// Loading

function pickExport(target, subpath = ".") {
  if (typeof target === "string") return target;
  if (!isObject(target)) return undefined;
  if ("." in target) return pickExport(target[subpath]);
  const matching = Object.entries(target).filter(([key]) => Array.isArray(target) || CONDITIONS.has(key));
  return matching.map(([, nested]) => pickExport(nested)).find((path) => path !== undefined);
}

/** The entry module of a package directory. The path of a file comes back as it is. */
export function resolveEntry(path, subpath = ".") {
  if (!statSync(path).isDirectory()) return resolve(path);
  const manifest = JSON.parse(readFileSync(join(path, "package.json"), "utf8"));
  const entry = manifest.exports ? pickExport(manifest.exports, subpath) : (manifest.main ?? "index.js");
  if (!entry) throw new Error(`the "exports" of ${path} have no "${subpath}" for Node`);
  return resolve(path, entry);
}

/** Imports the package and awaits its `init`. */
export async function loadPackage(path, initOptions) {
  const lib = await import(pathToFileURL(resolveEntry(path)).href);
  await (initOptions ? lib.init(initOptions) : lib.init());
  return lib;
}

/** Expands directories to the .jsonl and .jsonl.gz files under them. */
export function findCaseFiles(paths) {
  return paths.flatMap((path) => {
    if (!statSync(path).isDirectory()) return [path];
    const names = readdirSync(path, { recursive: true }).filter((name) => /\.jsonl(\.gz)?$/.test(name));
    return names.sort().map((name) => join(path, name));
  });
}

export function readCases(file) {
  const bytes = readFileSync(file);
  const lines = (file.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString("utf8").split("\n");
  return lines.flatMap((line, index) => {
    try {
      return line.trim() ? [JSON.parse(line)] : [];
    } catch (error) {
      throw new Error(`${file}:${index + 1}: ${error.message}`);
    }
  });
}

// Running

/** Runs the cases of each file whose names match `only`, reports to `log`, and gives the totals. */
export function runFiles(lib, files, { only, valuesOnly = false, verbose = false, log = console.log } = {}) {
  const totals = { passed: 0, failed: 0 };
  for (const file of files) {
    const cases = readCases(file)
      .filter(({ name }) => !only || only.test(name))
      .map((testCase) => (valuesOnly ? { ...testCase, grad: undefined } : testCase));
    if (!cases.length) continue;
    const results = cases.map((testCase) => ({ name: testCase.name, problem: runCase(lib, testCase) }));
    const failures = results.filter(({ problem }) => problem);
    log(`${basename(file)}: ${results.length - failures.length} of ${results.length} ok`);
    for (const { name, problem } of verbose ? results : failures.slice(0, FAILURES_SHOWN)) {
      log(problem ? `  FAIL ${name}\n       ${problem}` : `  ok   ${name}`);
    }
    if (!verbose && failures.length > FAILURES_SHOWN) log(`  and ${failures.length - FAILURES_SHOWN} more`);
    totals.passed += results.length - failures.length;
    totals.failed += failures.length;
  }
  return totals;
}

/** The command line. Gives the exit status. */
export async function main(argv) {
  let totals = { passed: 0, failed: 0 };
  try {
    const options = { only: { type: "string" }, "values-only": { type: "boolean" }, verbose: { type: "boolean" } };
    const { values, positionals } = parseArgs({ args: argv, options, allowPositionals: true });
    const [packagePath, ...paths] = positionals;
    if (!packagePath) throw new Error(USAGE);
    const files = findCaseFiles(paths.length ? paths : [fileURLToPath(new URL("./cases", import.meta.url))]);
    const only = values.only === undefined ? undefined : new RegExp(values.only);
    totals = runFiles(await loadPackage(packagePath), files, {
      only,
      valuesOnly: values["values-only"],
      verbose: values.verbose,
    });
  } catch (error) {
    console.error(describeError(error));
  }
  console.log(`${totals.passed} passed, ${totals.failed} failed`);
  return totals.passed > 0 && totals.failed === 0 ? 0 : 1;
}

const script = process.argv[1];
if (script && existsSync(script) && realpathSync(script) === fileURLToPath(import.meta.url)) {
  const status = await main(process.argv.slice(2));
  process.stdout.write("", () => process.exit(status)); // Worker threads must not keep the process alive.
}
