// Times every op against a memory copy of the bytes that it reads and writes, and lists the worst first.
import { parseArgs } from "node:util";
import * as lib from "smolder-tensor";
import { measure } from "./lib/measure.js";
import { short, startTable } from "./lib/report.js";
import { CALLS } from "./lib/sweep-ops.js";
import { sweepBesideTorch } from "./lib/sweep-torch.js";

const USAGE = `npm run bench:sweep -- [options]
  --only REGEX   ops whose name matches
  --dtype NAME   of the float inputs (default: float32)
  --grad         times each op with its gradient
  --torch        times narrow and wide dtypes and awkward shapes, beside PyTorch on one thread
  --python PATH  one that has PyTorch (default: the model catalogue's, installed if need be)
  --threads N    (default: 1)
  --markdown     prints the table as Markdown`;

const text = (value) => ({ type: "string", default: value });
const flag = { type: "boolean" };
const { values: flags } = parseArgs({
  options: {
    only: text(""),
    dtype: text("float32"),
    threads: text("1"),
    python: text(""),
    torch: flag,
    grad: flag,
    markdown: flag,
    help: flag,
  },
});
if (flags.help) {
  console.log(USAGE);
  process.exit();
}
await lib.init({ threads: Number(flags.threads) });

if (flags.torch) {
  await sweepBesideTorch(flags);
  process.exit();
}

const [SMALL, LARGE] = [16, 720];
const BUDGET_MS = 10;

/** Each gives a tensor's values as another view. */
const LAYOUTS = {
  contiguous: (x) => x,
  transposed: (x) => (x.rank < 2 ? x : x.transpose().contiguous().transpose()),
  stepped: (x) => lib.stack([x, x], x.rank).slice(...x.shape.map(() => null), 0),
};

function inputs(n, layout) {
  const of = (shape) => layout(lib.rand(shape, { low: 0.05, high: 0.95 }).cast(flags.dtype));
  const ints = (shape) => layout(lib.randint(0, n, shape));
  const mask = layout(lib.rand([n, n]).lt(0.5));
  return { n, of, x: of([n, n]), y: of([n, n]), row: of([n]), ints: ints([n, n]), rows: ints([n]), mask };
}

function bytesIn(value) {
  if (value instanceof lib.Tensor) return value.nbytes;
  if (typeof value !== "object" || value === null) return 0;
  return value.byteLength ?? Object.values(value).reduce((sum, item) => sum + bytesIn(item), 0);
}

function dispose(value) {
  if (value instanceof lib.Tensor) value.dispose();
  else if (typeof value === "object" && !ArrayBuffer.isView(value)) Object.values(value ?? {}).forEach(dispose);
}

const copies = new Map();

/** A copy both reads and writes, so it moves `bytes` when its length is half that. */
async function copyMs(bytes) {
  const length = 2 ** Math.round(Math.log2(bytes / 2));
  if (!copies.has(length)) {
    const [from, to] = [new Uint8Array(length).fill(1), new Uint8Array(length)];
    copies.set(length, await measure(() => to.set(from), 50));
  }
  return (copies.get(length) * bytes) / 2 / length;
}

function callOf(op, args) {
  const call = (first) => (op in lib ? Reflect.get(lib, op)(first, ...args.slice(1)) : first[op](...args.slice(1)));
  if (!flags.grad) return () => call(args[0]);
  const firstOf = (result) => (result instanceof lib.Tensor ? result : Object.values(result)[0]);
  const output = firstOf(call(args[0]));
  const cotangent = lib.rand(output.shape).cast(output.dtype);
  return () => lib.vjp((first) => firstOf(call(first)), [args[0]], cotangent);
}

async function time(name, argumentsOf, t) {
  const args = lib.scope(() => argumentsOf(t, lib));
  const call = callOf(name.split(" ")[0], args);
  const bytes = bytesIn(args) + lib.scope(() => bytesIn(call()));
  // An op in a scope runs only if its result is read or returned.
  const ms = await measure(() => dispose(lib.scope(call)), BUDGET_MS);
  return { ms, ratio: ms / (await copyMs(bytes)) };
}

const columns = [SMALL, LARGE].flatMap((n) => Object.values(LAYOUTS).map((layout) => inputs(n, layout)));
const only = new RegExp(flags.only);
const rows = [];
const refused = [];
for (const [name, argumentsOf] of CALLS.filter(([name]) => only.test(name))) {
  try {
    const timings = [];
    for (const t of columns) timings.push(await time(name, argumentsOf, t));
    const [small, large] = [timings.slice(0, 3), timings.slice(3)];
    rows.push({ name, small, large, worst: Math.max(...large.map(({ ratio }) => ratio)) });
  } catch (error) {
    refused.push(flags.grad || flags.dtype !== "float32" ? name : `${name} (${error.message})`);
  }
}

console.log(
  `Node ${process.versions.node}. Small is ${SMALL} x ${SMALL}, in microseconds. Large is ${LARGE} x ${LARGE}, in ms and in times a copy.\n`,
);
const layouts = Object.keys(LAYOUTS);
const print = startTable(
  ["op", ...layouts.map((name) => `small ${name}`), ...layouts.map((name) => `large ${name}`)],
  [24, 17],
  flags.markdown,
);
for (const { name, small, large } of rows.sort((a, b) => b.worst - a.worst)) {
  print([
    name,
    ...small.map(({ ms }) => short(ms * 1000)),
    ...large.map(({ ms, ratio }) => `${short(ms)} (${ratio.toFixed(1)}x)`),
  ]);
}
const swept = new Set(CALLS.map(([name]) => name.split(" ")[0]));
const methods = Object.entries(Object.getOwnPropertyDescriptors(lib.Tensor.prototype)).filter(([, { value }]) => value);
const missing = methods
  .map(([name]) => name)
  .filter((name) => !swept.has(name) && !["constructor", "dispose", "keep"].includes(name));
if (refused.length > 0) console.log(`\nRefused: ${refused.join(", ")}`);
if (missing.length > 0) console.log(`\nMethods with no row: ${missing.join(", ")}`);
