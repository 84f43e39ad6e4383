import assert from "node:assert/strict";
import { test } from "node:test";
import { grad, tensor, zeros } from "../../support/lib.js";
import { floats, load, longs, node, nodesRun, valuesOf } from "../../support/onnx.js";

const long = (value) => tensor(value, { dtype: "int64" });

test("If runs one branch, which sees the names around it unless it has its own", async () => {
  const model = await load({
    inputs: ["x", "c"],
    constants: { k: floats([10], []) },
    nodes: [
      node("twice = Add x x"),
      node("y = If c", {
        then_branch: { nodes: [node("t = Mul twice k")], outputs: ["t"] },
        else_branch: { constants: { k: floats([-1], []) }, nodes: [node("t = Sub twice k")], outputs: ["t"] },
      }),
    ],
    outputs: ["y"],
  });
  const run = (x, c) => model.forward({ x, c: tensor(c) }).y;
  assert.deepEqual([run(tensor(2), true).item(), run(tensor(2), false).item()], [40, 5]);
  assert.equal(grad((x) => run(x, true))(tensor(2)).item(), 20);
});

const doubling = (trips, condition) => ({
  inputs: ["x", "trips", "limit"],
  nodes: [
    node("goes = Less x limit"),
    node(`y steps = Loop ${trips} ${condition} x`, {
      body: {
        inputs: { i: { dtype: "int64" }, going: { dtype: "bool" }, value: {} },
        nodes: [node("next = Add value value"), node("again = Less next limit")],
        outputs: { again: { dtype: "bool" }, next: {}, i: { dtype: "int64" } },
      },
    }),
  ],
  outputs: ["y", "steps"],
});

test("Loop stops at its count or its condition, and stacks what each trip gives", async () => {
  const run = async (graph, trips, limit) => {
    const { y, steps } = (await load(graph)).forward({ x: tensor(1), trips: long(trips), limit: tensor(limit) });
    return [y.item(), steps.dtype, steps.cast("int32").toArray()];
  };
  assert.deepEqual(await run(doubling("trips", "goes"), 3, 100), [8, "int64", [0, 1, 2]]);
  assert.deepEqual(await run(doubling("-", "goes"), 0, 3), [4, "int64", [0, 1]]);
  assert.deepEqual(await run(doubling("trips", "-"), 1, 100), [2, "int64", [0]]);
  assert.deepEqual(await run(doubling("trips", "goes"), 5, 0), [1, "int64", []]);
  const model = await load(doubling("trips", "goes"));
  assert.equal(grad((x) => model.forward({ x, trips: long(4), limit: tensor(99) }).y)(tensor(1)).item(), 16);
});

test("a loop's shapes may change from trip to trip, and its sequence may be shared", async () => {
  const model = await load({
    inputs: { x: {}, trips: { dtype: "int64" }, start: { sequence: {} } },
    nodes: [
      node("y list sizes = Loop trips - x start", {
        body: {
          inputs: ["i", "going", "value", "items"],
          nodes: [
            node("longer = Concat value x", { axis: 0 }),
            node("more = SequenceInsert items value"),
            node("size = Size longer"),
          ],
          outputs: ["going", "longer", "more", "size"],
        },
      }),
      node("length = SequenceLength start"),
    ],
    outputs: ["list", "sizes", "length"],
  });
  for (let run = 0; run < 2; run++) {
    const { list, sizes, length } = model.forward({ x: tensor([7]), trips: long(2), start: [tensor([1])] });
    assert.deepEqual(valuesOf({ list }).list, [[1], [7], [7, 7]]);
    assert.deepEqual([sizes.data(), length.data()], [BigInt64Array.of(2n, 3n), BigInt64Array.of(1n)]);
  }
});

const summing = { inputs: ["sum", "item"], nodes: [node("next = Add sum item")], outputs: ["next", "next"] };

test("Scan follows its axes and directions", async () => {
  const attrs = {
    scan_input_axes: [-1],
    scan_input_directions: [1],
    scan_output_axes: [1],
    scan_output_directions: [1],
  };
  const model = await load({
    inputs: ["start", "x"],
    nodes: [node("total sums = Scan start x", { body: summing, num_scan_inputs: 1, ...attrs })],
    outputs: ["total", "sums"],
  });
  const got = model.forward({
    start: zeros([2]),
    x: tensor([
      [1, 2, 3],
      [4, 5, 6],
    ]),
  });
  assert.deepEqual(valuesOf(got), {
    total: [6, 15],
    sums: [
      [6, 5, 3],
      [15, 11, 6],
    ],
  });
});

test("Scan of opset 8 takes a batch with lengths", async () => {
  const model = await load({
    opset: 8,
    inputs: ["start", "x"],
    constants: { lengths: longs([3, 2]) },
    nodes: [node("total sums = Scan lengths start x", { body: summing, num_scan_inputs: 1, directions: [1] })],
    outputs: ["total", "sums"],
  });
  const got = model.forward({
    start: zeros([2]),
    x: tensor([
      [1, 2, 3],
      [4, 5, 6],
    ]),
  });
  assert.deepEqual(valuesOf(got), {
    total: [6, 9],
    sums: [
      [3, 5, 6],
      [5, 9, 0],
    ],
  });
});

test("sequences", async () => {
  const model = await load({
    inputs: ["x", "place"],
    constants: { sizes: longs([1, 2]), first: longs([0], []) },
    nodes: [
      node("parts = SplitToSequence x sizes"),
      node("more = SequenceInsert parts x first"),
      node("fewer = SequenceErase more"),
      node("scaled = SequenceMap fewer x", {
        body: {
          inputs: ["item", "whole"],
          nodes: [node("top = ReduceMax whole"), node("out = Mul item top")],
          outputs: ["out"],
        },
      }),
      node("joined = ConcatFromSequence scaled", { axis: 0 }),
      node("picked = SequenceAt more place", {}, "pick"),
      node("none = SequenceEmpty"),
    ],
    outputs: ["parts", "joined", "picked", "none"],
  });
  const x = tensor([1, 2, 3]);
  assert.deepEqual(valuesOf(model.forward({ x, place: long(-1) })), {
    parts: [[1], [2, 3]],
    joined: [3, 6, 9, 3],
    picked: [2, 3],
    none: [],
  });
  assert.throws(() => model.forward({ x, place: long(3) }), { name: "IndexError", message: /"pick".*position 3/ });
});

test("optionals", async () => {
  const model = await load({
    inputs: { maybe: { optional: {} } },
    nodes: [
      node("has = OptionalHasElement maybe"),
      node("y = If has", {
        then_branch: {
          nodes: [node("x = OptionalGetElement maybe"), node("n = Neg x"), node("o = Optional n")],
          outputs: ["o"],
        },
        else_branch: { nodes: [node("o = Optional")], outputs: ["o"] },
      }),
    ],
    outputs: { y: { optional: {} } },
  });
  assert.deepEqual(model.inputs, [{ name: "maybe", dtype: "float32", shape: undefined, isOptional: true }]);
  assert.deepEqual([model.forward({ maybe: tensor(2) }), model.forward({})].map(valuesOf), [
    { y: -2 },
    { y: undefined },
  ]);
});

test("local functions take attributes, defaults and inputs that are left out, and keep their own opset", async () => {
  const functions = [
    {
      name: "Leak",
      inputs: ["x", "top"],
      defaults: { slope: 0.5 },
      nodes: [node("t = LeakyRelu x", { alpha: { reference: "slope" } }), node("y = Clip t - top")],
    },
    {
      name: "Outer",
      inputs: ["x"],
      attributeNames: ["by"],
      nodes: [node("y = f.Leak x", { slope: { reference: "by" } })],
    },
    { name: "Old", inputs: ["x"], opset: 11, nodes: [node("y = Unsqueeze x", { axes: [0] })] },
  ].map((each) => ({ domain: "f", outputs: ["y"], ...each }));
  const model = await load({
    functions,
    inputs: ["x"],
    constants: { one: floats([1], []) },
    nodes: [node("a = f.Leak x one"), node("b = f.Outer x", { by: 0.25 }), node("c = f.Outer x"), node("d = f.Old x")],
    outputs: [..."abcd"],
  });
  const feeds = { x: tensor([-4, 4]) };
  assert.deepEqual(valuesOf(model.forward(feeds)), { a: [-2, 1], b: [-1, 4], c: [-2, 4], d: [[-4, 4]] });
  assert.equal(nodesRun(model, feeds).LeakyRelu, 2);
});
