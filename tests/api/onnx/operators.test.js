// Corners of the specification that the onnx package's tests leave out, or that ONNX Runtime does not run.
// tests/onnx has the wide comparisons.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { encodeModel } from "../../../bench/peers/onnx-writer.js";
import { assertClose } from "../../support/check.js";
import { ArgumentError, arange, grad, IndexError, ones, ShapeError, tensor, zeros } from "../../support/lib.js";

const longs = (values) => tensor(values, { dtype: "int64" });

/** A model of one node, as a function of its inputs. A null one is left out. */
async function operator(op, examples, attrs = {}, opset = 29) {
  const names = examples.map((input, i) => (input ? `x${i}` : ""));
  const byName = (inputs, pick) => Object.fromEntries(inputs.flatMap((x, i) => (x ? [[names[i], pick(x)]] : [])));
  const nodes = [{ op, inputs: names, outputs: ["y"], attrs }];
  const model = await loadOnnx(
    encodeModel({ opset, nodes, inputs: byName(examples, ({ dtype }) => ({ dtype })), outputs: ["y"] }),
  );
  return (...inputs) => model.forward(byName(inputs, (x) => x)).y;
}

const run = async (op, inputs, ...settings) => (await operator(op, inputs, ...settings))(...inputs);
const valuesOf = async (...args) => (await run(...args)).toArray();

test("Softmax before opset 13 spans all dims from its axis on", async () => {
  assertClose(await run("Softmax", [ones([1, 2, 2])], { axis: 1 }, 12), Array(4).fill(0.25));
  assertClose(await run("Softmax", [ones([1, 2, 2])], { axis: 1 }, 13), Array(4).fill(0.5));
});

test("Slice clamps its ends, also the extremes of int64", async () => {
  const slice = (...range) =>
    valuesOf("Slice", [arange(0, 4), ...[range[0], range[1], 0n, range[2]].map((n) => longs([n]))]);
  const most = 2n ** 63n - 1n;
  assert.deepEqual(await slice(most, -most - 1n, -1n), [3, 2, 1, 0]);
  assert.deepEqual(await slice(-most, most, most), [0]);
  assert.deepEqual(await slice(-9n, -9n, -1n), [0]);
  await assert.rejects(slice(0n, 2n, 0n), ArgumentError);
});

test("Pad reflects and wraps any number of times, and crops past the end", async () => {
  const pad = (mode, pads) => valuesOf("Pad", [tensor([1, 2, 3]), longs(pads)], { mode });
  assert.deepEqual(await pad("reflect", [5, 3]), [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2]);
  assert.deepEqual(await pad("wrap", [4, 0]), [3, 1, 2, 3, 1, 2, 3]);
  assert.deepEqual(await pad("constant", [3, -4]), [0, 0]);
});

test("Mod gives a zero the sign of the divisor", async () => {
  assert.deepEqual(await valuesOf("Mod", [tensor([0, -0, -4, -1]), tensor([-2, 2, 2, 3])]), [-0, 0, 0, 2]);
});

test("Range is exact past 2^53", async () => {
  const start = 2n ** 60n + 1n;
  const range = await run("Range", [start, start + 5n, 2n].map(longs));
  assert.deepEqual([...range.data()], [start, start + 2n, start + 4n]);
});

test("an empty batch reshapes, and reduces to the end of its dtype", async () => {
  assert.deepEqual((await run("Reshape", [zeros([0, 3, 4]), longs([0, -1])])).shape, [0, 12]);
  const empty = (dtype) => zeros([0, 1], { dtype });
  assert.deepEqual(await valuesOf("ReduceMax", [empty("int8")]), [[-128]]);
  assert.deepEqual(await valuesOf("ReduceMin", [empty("uint16")]), [[65535]]);
  assert.deepEqual(await valuesOf("ReduceMax", [empty("float16")]), [[-Infinity]]);
});

test("a product by ScatterElements has a gradient at zero", async () => {
  const inputs = [tensor([2, 3]), longs([0, 0, 1, 1]), tensor([0, 5, 4, 7])];
  const scatter = await operator("ScatterElements", inputs, { reduction: "mul" });
  assert.deepEqual(grad((updates) => scatter(...inputs.with(2, updates)).sum())(inputs[2]).toArray(), [10, 0, 21, 12]);
  assert.deepEqual(inputs[0].toArray(), [2, 3]);
});

test("GridSample reads a line", async () => {
  const line = tensor([[[0, 10, 30]]]);
  assertClose(await run("GridSample", [line, tensor([[[-1], [0.5], [1]]])], { align_corners: 1 }), [0, 20, 30], 1e-6);
});

test("random operators have their distributions, and a seed repeats with each load", async () => {
  const draw = (op, attrs) => run(op, [zeros([20_000])], attrs);
  const normal = await draw("RandomNormalLike", { mean: 1.5, scale: 0.5, seed: 1.5 });
  assertClose([normal.mean().item(), normal.variance().item()], [1.5, 0.25], 0.02);
  assertClose(await draw("RandomNormalLike", { mean: 1.5, scale: 0.5, seed: 1.5 }), normal);
  const uniform = await operator("RandomUniformLike", [zeros([4])], { seed: 1.5 });
  assert.notDeepEqual(uniform(zeros([4])).toArray(), uniform(zeros([4])).toArray());
  const classes = await run("Multinomial", [tensor([[1, 3]]).log()], { sample_size: 20_000, seed: 0.5 });
  assertClose([classes.mean().item()], [0.75], 0.02);
  const bits = await run("Bernoulli", [ones([20_000]).mul(0.3)], { seed: 0.5 });
  assertClose([bits.mean().item()], [0.3], 0.02);
});

test("a bad input is a typed error that names the operator", async () => {
  for (const [op, inputs, attrs, type] of [
    ["Gather", [ones([3]), longs([3])], {}, IndexError],
    ["Reshape", [ones([3]), longs([2 ** 40, 0])], {}, ShapeError],
    ["Div", [longs([1]), longs([0])], {}, ArgumentError],
    ["Resize", [ones([2]), null, tensor([Number.NaN])], {}, ArgumentError],
    ["Conv", [ones([1, 1, 4]), ones([1, 1, 2])], { pads: [1] }, ShapeError],
  ])
    await assert.rejects(run(op, inputs, attrs), (error) => error instanceof type && error.message.includes(op));
});
