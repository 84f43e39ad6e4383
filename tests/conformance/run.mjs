// Runs conformance cases against a build of smolder-tensor. README.md describes the format.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";

const USAGE =
  "usage: node run.mjs <package dir or entry module> [case files or dirs] [--only regex] [--values-only] [--verbose]";
const FAILURES_SHOWN = 5;
const CONDITIONS = new Set(["node", "import", "default"]);
const SPELLED = { nan: NaN, inf: Infinity, "-inf": -Infinity, "-0": -0 };
const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  float16: Float32Array,
  bfloat16: Float32Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
  qint8: Float32Array,
  qint4: Float32Array,
};

const isObject = (value) => typeof value === "object" && value !== null;
const isTensorSpec = (value) => isObject(value) && "dtype" in value && "shape" in value && "data" in value;
const isNumberSpec = (value) => isObject(value) && typeof value.number === "string";
const isTensor = (value) => isObject(value) && typeof value.data === "function";
const describeError = (error) => (error instanceof Error ? `${error.name}: ${error.message}` : String(error));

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

// Arguments

function decodeNumber(value) {
  if (typeof value !== "string") return Number(value);
  if (Object.hasOwn(SPELLED, value)) return SPELLED[value];
  if (Number.isNaN(Number(value))) throw new Error(`bad number in case: ${value}`);
  return Number(value);
}

/** The elements of a T, in the typed array that `data()` gives for its dtype. */
export function decodeData({ dtype, shape, data }) {
  if (!Object.hasOwn(ARRAYS, dtype)) throw new Error(`bad dtype in case: ${dtype}`);
  if (data.length !== shape.reduce((a, b) => a * b, 1)) throw new Error(`bad case: data does not fill [${shape}]`);
  return ARRAYS[dtype].from(data, dtype.endsWith("int64") ? BigInt : decodeNumber);
}

/** Row-major `data` of `shape`, rearranged to be row-major with its axes reversed. */
function reverseAxes(data, shape) {
  const result = new data.constructor(data.length);
  for (let from = 0; from < data.length; from++) {
    let rest = from;
    let to = 0;
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      to = to * shape[axis] + (rest % shape[axis]);
      rest = Math.floor(rest / shape[axis]);
    }
    result[to] = data[from];
  }
  return result;
}

const canStride = (spec) => spec.shape.length >= 2 && !spec.quantize;
const hasStridable = (value) =>
  isTensorSpec(value) ? canStride(value) : isObject(value) && Object.values(value).some(hasStridable);

/** Makes the tensor of a T; with `strided`, as a non-contiguous view where it can be one. */
export function buildTensor(lib, spec, strided = false) {
  const { dtype, shape } = spec;
  const data = decodeData(spec);
  if (strided && canStride(spec)) {
    const order = shape.map((_, axis) => shape.length - 1 - axis);
    return lib.tensor(reverseAxes(data, shape), { dtype, shape: order.map((axis) => shape[axis]) }).permute(order);
  }
  const tensor = lib.tensor(data, { dtype, shape: [...shape] });
  return spec.quantize ? tensor.quantize({ ...spec.quantize }) : tensor;
}

/** A copy of `value` with its tensors and spelled numbers made real. */
export function buildArgs(lib, value, strided = false) {
  if (!isObject(value)) return value;
  if (isTensorSpec(value)) return buildTensor(lib, value, strided);
  if (isNumberSpec(value)) return decodeNumber(value.number);
  if (Array.isArray(value)) return value.map((item) => buildArgs(lib, item, strided));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, buildArgs(lib, item, strided)]));
}

function replaceAt(tree, [key, ...rest], value) {
  const copy = Array.isArray(tree) ? [...tree] : { ...tree };
  copy[key] = rest.length ? replaceAt(tree[key], rest, value) : value;
  return copy;
}

// Comparison. Each function gives what is wrong, or null.

function isClose(got, want, tol) {
  if (got === want || (Number.isNaN(got) && Number.isNaN(want))) return true;
  if (!tol || !Number.isFinite(Number(got)) || !Number.isFinite(Number(want))) return false;
  if ("relL2" in tol) return true; // Judged over the whole tensor.
  const size = Math.abs(Number(want));
  const bound = "scaled" in tol ? tol.scaled * Math.max(1, size) : (tol.atol ?? 0) + (tol.rtol ?? 0) * size;
  return Math.abs(Number(got - want)) <= bound;
}

function compareElements(got, want, tol) {
  const wrong = [...want.keys()].filter((index) => !isClose(got[index], want[index], tol));
  if (wrong.length) {
    const first = wrong.slice(0, 3).map((index) => `[${index}] got ${got[index]}, want ${want[index]}`);
    return `${wrong.length} of ${want.length} values differ: ${first.join("; ")}`;
  }
  if (tol?.relL2 === undefined) return null;
  let error = 0;
  let size = 0;
  for (const index of want.keys()) {
    if (!Number.isFinite(Number(want[index]))) continue;
    error = Math.hypot(error, Number(got[index] - want[index]));
    size = Math.hypot(size, Number(want[index]));
  }
  return error <= tol.relL2 * size ? null : `relative L2 error: got ${error / size}, want at most ${tol.relL2}`;
}

function compareTensor(got, want, tol) {
  if (!isTensor(got)) return `got ${typeof got}, want a tensor`;
  if (got.dtype !== want.dtype) return `dtype: got ${got.dtype}, want ${want.dtype}`;
  if (`${got.shape}` !== `${want.shape}`) return `shape: got [${got.shape}], want [${want.shape}]`;
  const [data, wanted] = [got.data(), decodeData(want)];
  if (!(data instanceof wanted.constructor) || data.length !== wanted.length) {
    return `data(): got ${data?.constructor.name}(${data?.length}), want ${wanted.constructor.name}(${wanted.length})`;
  }
  return compareElements(data, wanted, tol);
}

/** Compares a result with a V. */
export function compare(got, want, tol) {
  if (isTensorSpec(want)) return compareTensor(got, want, tol);
  if (typeof want === "number" || isNumberSpec(want)) {
    if (typeof got !== "number") return `got ${typeof got}, want a number`;
    return compareElements([got], [decodeNumber(want.number ?? want)], tol);
  }
  if (!isObject(want)) return got === want ? null : `got ${isObject(got) ? "an object" : got}, want ${want}`;
  if (Array.isArray(want)) {
    if (!Array.isArray(got) && !ArrayBuffer.isView(got)) return `got ${typeof got}, want an array`;
    if (got.length !== want.length) return `length: got ${got.length}, want ${want.length}`;
  } else if (!isObject(got)) {
    return `got ${typeof got}, want an object`;
  }
  for (const [key, item] of Object.entries(want)) {
    const problem = compare(got[key], item, tol);
    if (problem) return `at ${key}: ${problem}`;
  }
  return null;
}

// Running

/** Calls the op of a case, and then its "then" methods. */
export function invoke(lib, { op, then = [] }, args) {
  const result = typeof lib[op] === "function" ? lib[op](...args) : args[0][op](...args.slice(1));
  return then.reduce((value, method) => value[method](), result);
}

function checkRefusal(lib, testCase, args) {
  const { error: name } = testCase;
  if (typeof lib[name] !== "function") return `the package does not export ${name}`;
  try {
    invoke(lib, testCase, args);
  } catch (error) {
    const matches = error instanceof lib[name] && error instanceof lib.TensorError;
    return matches ? null : `got ${describeError(error)}, want ${name}`;
  }
  return `got no error, want ${name}`;
}

function checkGradient(lib, testCase, args, strided) {
  const { cotangent, wrt, expect, tol } = testCase.grad;
  const f = (...inputs) => {
    const replaced = wrt.reduce((tree, path, index) => replaceAt(tree, path, inputs[index]), args);
    const result = invoke(lib, testCase, replaced);
    return isTensor(result) ? result : result.values;
  };
  const inputs = wrt.map((path) => path.reduce((tree, key) => tree[key], args));
  const { value, grads } = lib.vjp(f, inputs, buildTensor(lib, cotangent, strided));
  const wanted = isTensorSpec(testCase.expect) ? testCase.expect : testCase.expect.values;
  const valueProblem = wanted && compare(value, wanted, testCase.tol);
  if (valueProblem) return `value from vjp: ${valueProblem}`;
  const problem = compare(grads, expect, tol);
  return problem && `gradient ${problem}`;
}

function check(lib, testCase, strided) {
  const args = buildArgs(lib, testCase.args, strided);
  const { op } = testCase;
  if (typeof lib[op] !== "function" && !(isTensor(args[0]) && typeof args[0][op] === "function")) {
    return `missing op ${op}`;
  }
  if ("error" in testCase) return checkRefusal(lib, testCase, args);
  if (!("expect" in testCase)) return 'bad case: neither "expect" nor "error"';
  const problem = compare(invoke(lib, testCase, args), testCase.expect, testCase.tol);
  return problem ?? (testCase.grad ? checkGradient(lib, testCase, args, strided) : null);
}

/** Runs one case, and again on non-contiguous views. Gives what is wrong, or null. */
export function runCase(lib, testCase) {
  const attempt = (strided) => {
    try {
      let problem = "scope did not run its function";
      lib.scope(() => {
        problem = check(lib, testCase, strided);
      });
      return problem;
    } catch (error) {
      return `threw ${describeError(error)}`;
    }
  };
  const problem = attempt(false);
  if (problem || "error" in testCase || !hasStridable(testCase.args)) return problem;
  const stridedProblem = attempt(true);
  return stridedProblem && `on non-contiguous views: ${stridedProblem}`;
}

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
