// Runs one conformance case, in any engine. README.md describes the format.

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

export const isObject = (value) => typeof value === "object" && value !== null;
export const isTensorSpec = (value) => isObject(value) && "dtype" in value && "shape" in value && "data" in value;
const isNumberSpec = (value) => isObject(value) && typeof value.number === "string";
const isTensor = (value) => isObject(value) && typeof value.data === "function";
export const describeError = (error) =>
  error instanceof Error ? `${error.name}: ${error.message}` : (error?.message ?? String(error));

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

export function replaceAt(tree, [key, ...rest], value) {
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

/** A line for each of the cases that fails. */
export const failuresOf = (lib, cases) =>
  cases.flatMap((testCase) => {
    const problem = runCase(lib, testCase);
    return problem ? [`${testCase.name}: ${problem}`] : [];
  });
