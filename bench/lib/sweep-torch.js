// Times ops over dtypes and awkward shapes beside PyTorch on one thread, and lists the worst ratios first.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import * as lib from "smolder-tensor";
import { cataloguePython } from "../../tests/catalogue/folder.js";
import { measure } from "./measure.js";
import { short, startTable } from "./report.js";

const BUDGET_MS = 4;
const MOST_RATIO = 5;

/** Every dtype takes the first shape; `float32` takes them all. Each has 196,608 elements. */
// biome-ignore format: a table
const SHAPES = [[384, 512], [196608, 1], [98304, 2], [65536, 3], [3, 65536], [16384, 4, 3], [3072, 8, 8]];
const FLOATS = ["float32", "float16", "float64"];
const INTEGERS = ["uint8", "int16", "int32", "int64"];
const NUMBERS = [...FLOATS, ...INTEGERS];
const ALL = [...NUMBERS, "bool"];

/** Methods that both libraries spell alike, but for capitals. `args` is in both languages. */
const alike = (names, dtypes, args = "") =>
  names.split(" ").map((name) => {
    const values = (t) => (args ? args.split(", ").map((arg) => t[arg] ?? Number(arg)) : []);
    return [`${name}(${args})`, dtypes, (t) => t.x[name](...values(t)), `x.${name.toLowerCase()}(${args})`];
  });

/** A name, its dtypes, our call and PyTorch's. `x` and `y` have the dtype, and `index` is below the last size. */
// biome-ignore format: a table
const CALLS = [
  ...alike("add mul maximum eq lt", ALL, "y"), ...alike("sub div remainder", NUMBERS, "y"),
  ...alike("mul pow", NUMBERS, "3"), ...alike("clamp", NUMBERS, "0, 50"), ...alike("abs neg relu sign", NUMBERS),
  ...alike("exp log sin tanh sigmoid erf atan sqrt", FLOATS), ...alike("pow", FLOATS, "y"),
  ...alike("sum max any nonzero", ALL), ...alike("softmax logSumExp mean std", FLOATS, "-1"),
  ...alike("sum argmax cumsum", NUMBERS, "-1"), ...alike("sum argmax cumsum", NUMBERS, "0"),
  ...alike("sort median", NUMBERS, "-1"), ...alike("gather", NUMBERS, "-1, index"),
  ["max(-1)", NUMBERS, ({ x }) => x.max(-1), "x.amax(-1)"],
  ["softmax(0)", FLOATS, ({ x }) => x.softmax(0), "x.softmax(0)"],
  ["logSoftmax(-1)", FLOATS, ({ x }) => x.logSoftmax(-1), "x.log_softmax(-1)"],
  ["gelu()", FLOATS, ({ x }) => x.gelu(), "F.gelu(x)"],
  ["layerNorm()", FLOATS, ({ x }) => x.layerNorm(), "F.layer_norm(x, x.shape[-1:])"],
  ["bitwiseAnd(y)", [...INTEGERS, "bool"], ({ x, y }) => x.bitwiseAnd(y), "x & y"],
  ["shiftRight(2)", INTEGERS, ({ x }) => x.shiftRight(2), "x >> 2"],
  ["where", ALL, ({ x, y, mask }) => lib.where(mask, x, y), "torch.where(mask, x, y)"],
  ["add column", NUMBERS, ({ x, y }) => x.add(y.narrow(-1, 0, 1)), "x + y[..., :1]"],
  ["add row", NUMBERS, ({ x, y }) => x.add(y.narrow(0, 0, 1)), "x + y[:1]"],
  ["to float32", ALL.slice(1), ({ x }) => x.cast("float32"), "x.float()"],
  ["to uint8", ["float32", "int32", "int64"], ({ x }) => x.cast("uint8"), "x.byte()"],
  ["transposed copy", NUMBERS, ({ x }) => x.swapDims(-1, -2).contiguous(), "x.mT.contiguous()"],
  ["flipped copy", NUMBERS, ({ x }) => x.flip(-1).contiguous(), "x.flip(-1)"],
  ["cat(-1)", NUMBERS, ({ x, y }) => lib.cat([x, y], -1), "torch.cat([x, y], -1)"],
  ["rfft()", ["float32", "float64"], ({ x }) => x.rfft(), "torch.fft.rfft(x)"],
  ["Gram matrix", ["float32", "float64"],
    ({ x }) => (x.shape[0] > 3 ? x.swapDims(-1, -2).matmul(x) : x.matmul(x.transpose())), "x.mT @ x if len(x) > 3 else x @ x.T"],
  ["rand", FLOATS, ({ x }) => lib.rand(x.shape, { dtype: x.dtype }), "torch.rand_like(x)"],
  ["randn", FLOATS, ({ x }) => lib.randn(x.shape, { dtype: x.dtype }), "torch.randn_like(x)"],
  ["randint", ["int32"], ({ x }) => lib.randint(0, 100, x.shape), "torch.randint_like(x, 100)"],
  ["randperm", ["int32"], ({ x }) => lib.randperm(x.size), "torch.randperm(x.numel())"],
  ["bernoulli()", FLOATS, ({ x }) => x.bernoulli(), "x.bernoulli()"],
  ["dropout(0.1)", FLOATS, ({ x }) => x.dropout(0.1), "F.dropout(x, 0.1)"],
];

function inputs(shape, dtype) {
  const values = () => {
    const x = lib.rand(shape, { low: 0.05, high: 0.95 });
    return dtype === "bool" ? x.lt(0.5) : x.mul(FLOATS.includes(dtype) ? 1 : 100).cast(dtype);
  };
  return { x: values(), y: values(), mask: lib.rand(shape).lt(0.5), index: lib.randint(0, shape.at(-1), shape) };
}

function dispose(result) {
  for (const tensor of result instanceof lib.Tensor ? [result] : Object.values(result)) tensor.dispose();
}

async function timeOurs(calls) {
  const rows = [];
  for (const dtype of ALL) {
    for (const shape of dtype === "float32" ? SHAPES : SHAPES.slice(0, 1)) {
      const t = lib.scope(() => inputs(shape, dtype));
      for (const [name, , call, expression] of calls.filter(([, dtypes]) => dtypes.includes(dtype))) {
        const ms = await measure(() => dispose(lib.scope(() => call(t))), BUDGET_MS);
        rows.push({ name, dtype, shape, expression, ms });
      }
      dispose(t);
    }
  }
  return rows;
}

/** @param {{ only: string, python: string, markdown?: boolean }} flags */
export async function sweepBesideTorch({ only, python, markdown }) {
  const calls = CALLS.filter(([name]) => new RegExp(only).test(name));
  // A stall can outlast a row's budget, so each row is timed twice, seconds apart.
  const first = await timeOurs(calls);
  const rows = (await timeOurs(calls)).map((row, i) => ({ ...row, ms: Math.min(row.ms, first[i].ms) }));

  const cases = rows.map(({ expression, shape, dtype }) => [expression, shape, dtype]);
  const script = fileURLToPath(new URL("sweep-torch.py", import.meta.url));
  const input = JSON.stringify({ cases, budgetMs: BUDGET_MS });
  const torchMs = JSON.parse(
    execFileSync(python || cataloguePython(), ["-B", "-W", "ignore", script], { input, encoding: "utf8" }),
  );
  const compared = rows
    .map((row, i) => ({ ...row, theirs: torchMs[i], ratio: row.ms / torchMs[i] }))
    .filter(({ theirs }) => theirs !== null)
    .sort((a, b) => b.ratio - a.ratio);

  const print = startTable(["op", "dtype", "shape", "ms", "PyTorch", "ratio"], [20, 9, 14, 9], markdown);
  for (const { name, dtype, shape, ms, theirs, ratio } of compared)
    print([name, dtype, shape.join(" x "), short(ms), short(theirs), `${ratio.toFixed(1)}x`]);
  const slow = compared.filter(({ ratio }) => ratio > MOST_RATIO).length;
  console.log(`\n${slow} of ${compared.length} rows take over ${MOST_RATIO} times PyTorch's time.`);
}
