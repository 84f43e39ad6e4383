import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, sample } from "../../support/check.js";
import { cat, grad, memory, zeros } from "../../support/lib.js";
import { load, node } from "../../support/onnx.js";

const [DEPTH, COLS] = [530, 125];
const PASSES = ["narrowWeights", "storePanels"];

const storedAs = (t) => ({ data: t.data(), shape: t.shape });
const roundedTo = (dtype, t) => t.cast(dtype).cast("float32");

/** A hundredth of the float16 weights are subnormal. */
const weightsIn = (dtype) => roundedTo(dtype, sample([DEPTH, COLS], 1, { low: -0.006, high: 0.006 }));
const bias = sample([COLS], 2);

const modelOf = (weight, ...more) => ({
  inputs: { x: {} },
  outputs: ["y", ...more.flatMap(({ outputs }) => outputs)],
  constants: { w: storedAs(weight), b: storedAs(bias) },
  nodes: [node("p = MatMul x w"), node("y = Add p b"), ...more],
});

const exactly = (x, weight) => x.cast("float64").matmul(weight.cast("float64")).add(bias).cast("float32");

for (const [dtype, pass, room] of [
  ["float32", "storePanels", 1.1],
  ["bfloat16", "narrowWeights", 0.6],
  ["float16", "narrowWeights", 0.6],
]) {
  test(`weights that ${dtype} holds are stored once, in it, and give the product and its gradient`, async () => {
    const weight = weightsIn(dtype);
    const before = memory().bytes;
    const model = await load(modelOf(weight));
    assert.deepEqual(
      model.appliedPasses.filter((name) => PASSES.includes(name)),
      [pass],
    );
    assert.ok(memory().bytes - before < room * weight.nbytes);
    for (const rows of [[], [0], [1], [2], [3], [2, 3], [2, 4], [9], [15], [17], [3, 30]]) {
      const x = sample([...rows, DEPTH], 3);
      assertClose(model.forward({ x }).y, exactly(x, weight), 1e-6, `rows ${rows}`);
      assertClose(grad((x) => model.forward({ x }).y.sum())(x), weight.sum(1).expand(x.shape), 1e-6);
    }
    assert.throws(() => model.forward({ x: zeros([2, DEPTH + 1]) }), { name: "ShapeError" });
  });

  test(`a row times ${dtype} panels has the same bits in any batch, however large its neighbours`, async () => {
    const weight = weightsIn(dtype);
    const model = await load(modelOf(weight));
    const x = sample([40, DEPTH], 4).sliceAssign(1e30, 5, 7).sliceAssign(Infinity, 9, 0);
    const whole = model.forward({ x }).y;
    assertClose(whole.slice(5).div(1e27), exactly(x, weight).slice(5).div(1e27), 1e-6);
    for (const size of [1, 2, 3, 8]) {
      const parts = x.split(size).map((part) => model.forward({ x: part }).y);
      assert.deepEqual(cat(parts).data(), whole.data());
    }
  });

  test(`${dtype} panels are quantized as their matrix is`, async () => {
    const x = sample([3, DEPTH], 5);
    const [packed, plain] = await Promise.all(
      [[], PASSES].map((skipPasses) => load(modelOf(weightsIn(dtype)), { skipPasses })),
    );
    const before = memory().bytes;
    for (const model of [packed, plain]) model.quantize({ bits: 8 });
    assert.ok(memory().bytes < before - 3 * DEPTH * COLS);
    assertClose(packed.forward({ x }).y, plain.forward({ x }).y, 1e-6);
  });
}

test("with sums that are exact in any order, results and gradients equal those with the passes off", async () => {
  const integers = (shape, most) => sample(shape, 10, { low: -most, high: most }).round();
  for (const [most, unit, pass] of [
    [15, 1, "narrowWeights"],
    [2000, 64, "narrowWeights"],
    [5000, 1, "storePanels"],
  ]) {
    const description = modelOf(integers([DEPTH, COLS], most).div(unit));
    description.constants.b = storedAs(integers([COLS], 15));
    const [packed, plain] = [await load(description), await load(description, { skipPasses: PASSES })];
    assert.ok(packed.appliedPasses.includes(pass));
    for (const rows of [1, 3, 40]) {
      const x = integers([rows, DEPTH], 3);
      const outcomeOf = (model) => [model.forward({ x }).y, grad((x) => model.forward({ x }).y.sum())(x)];
      assert.deepEqual(outcomeOf(packed), outcomeOf(plain));
    }
  }
});

test("a weight stays float32 if one element needs it", async () => {
  const x = sample([2, DEPTH], 6);
  for (const dtype of ["bfloat16", "float16"]) {
    for (const stray of [0.1, Infinity, NaN, 1025]) {
      const weight = weightsIn(dtype).sliceAssign(stray, -1, -1);
      const model = await load(modelOf(weight));
      assert.ok(!model.appliedPasses.includes("narrowWeights"));
      assertClose(model.forward({ x }).y, exactly(x, weight), 1e-6);
    }
  }
});

test("a weight stays as it is if another kind of node reads it", async () => {
  const { appliedPasses } = await load(modelOf(weightsIn("bfloat16"), node("z = Add w y")));
  assert.ok(!PASSES.some((name) => appliedPasses.includes(name)));
});

test("a large convolution of one tap becomes a product, unless it has padding or groups", async () => {
  for (const [sizes, attrs, isLowered] of [
    [[7], {}, true],
    [[3, 5], { kernel_shape: [1, 1], strides: [1, 1], pads: [0, 0, 0, 0] }, true],
    [[2, 3, 2], { auto_pad: "SAME_UPPER" }, true],
    [[3, 5], { strides: [1, 2] }, true],
    [[8, 7], { strides: [3, 2], auto_pad: "SAME_LOWER" }, true],
    [[3, 5], { pads: [0, 0, 1, 0] }, false],
    [[3, 5], { group: 2 }, false],
  ]) {
    const filter = sample([130, 140, ...sizes.map(() => 1)], 7);
    const description = {
      inputs: { x: {} },
      outputs: ["y"],
      constants: { w: storedAs(filter), b: storedAs(sample([130], 8)) },
      nodes: [node("y = Conv x w b", attrs)],
    };
    const model = await load(description);
    assert.equal(model.appliedPasses.includes("lowerPointwise"), isLowered);
    const x = sample([2, 140 * (attrs.group ?? 1), ...sizes], 9);
    const outcomeOf = (each) => [each.forward({ x }).y, grad((x) => each.forward({ x }).y.square().mean())(x)];
    const wanted = outcomeOf(await load(description, { skipPasses: true }));
    for (const [i, got] of outcomeOf(model).entries()) assertClose(got, wanted[i], 1e-5);
  }
});
