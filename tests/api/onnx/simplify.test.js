// What is done to any graph, at load and from run to run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { saveNpy } from "smolder-tensor/io";
import { assertClose, sample } from "../../support/check.js";
import { memory, ones, tensor } from "../../support/lib.js";
import { bools, floats, load, longs, node, nodesRun, valuesOf } from "../../support/onnx.js";

const x = tensor([1, -2]);
const graphOf = (nodes, constants) => ({ inputs: { x: { shape: ["n"] } }, nodes, constants, outputs: ["y"] });

const CASES = {
  removeNoOps: [
    graphOf([
      node("a = Identity x"),
      node("b = Cast a", { to: 1 }),
      node("c mask = Dropout b"),
      node("d = CastLike c x"),
      node("y = Neg d"),
    ]),
    { Neg: 1 },
  ],
  foldConstants: [
    graphOf([node("b = Sqrt a"), node("c d = Split b", { num_outputs: 2 }), node("y = Max x d")], {
      a: floats([1, 4]),
    }),
    { Max: 1 },
  ],
  mergeDuplicates: [
    graphOf(
      [
        node("a = Max x one"),
        node("b = Max x same"),
        node("c = Elu a"),
        node("d = Elu b", { alpha: 0.5 }),
        node("y = Sub c d"),
      ],
      { one: floats([-1]), same: floats([-1]) },
    ),
    { Max: 1, Elu: 2, Sub: 1 },
  ],
  inlineBranches: [
    graphOf(
      [
        node("y = If no", {
          then_branch: { nodes: [node("t = Abs x")], outputs: ["t"] },
          else_branch: { nodes: [node("t = Neg x")], outputs: ["t"] },
        }),
      ],
      { no: bools([0], []) },
    ),
    { Neg: 1 },
  ],
};

for (const [pass, [graph, left]] of Object.entries(CASES)) {
  test(`${pass} fires, and leaves the results as they were`, async () => {
    const [model, without] = [await load(graph), await load(graph, { skipPasses: [pass] })];
    assert.deepEqual(nodesRun(model, { x }), left);
    assert.deepEqual(
      [model, without].map(({ appliedPasses }) => appliedPasses.includes(pass)),
      [true, false],
    );
    assert.deepEqual(valuesOf(model.forward({ x })), valuesOf(without.forward({ x })));
  });
}

test("nodes that nothing uses do not run, and a constant that fails does so only if it is reached", async () => {
  const failing = { nodes: [node("t = Gather table far", {}, "bad")], outputs: ["t"] };
  const model = await load({
    inputs: ["x", "c"],
    constants: { table: floats([1]), far: longs([5]) },
    nodes: [
      node("unused = Exp x"),
      node("y = If c", { then_branch: failing, else_branch: { nodes: [], outputs: ["x"] } }),
    ],
    outputs: ["y"],
  });
  assert.deepEqual(nodesRun(model, { x, c: tensor(false) }), { If: 1 });
  assert.throws(() => model.forward({ x, c: tensor(true) }), { name: "IndexError", message: /"bad"/ });
});

test("folding does not make large constants out of small ones", async () => {
  const before = memory().bytes;
  const nodes = [
    node("a = ConstantOfShape size"),
    node("b = Expand one size"),
    node("c = Exp b"),
    node("d = Add a c"),
    node("y = Max x d"),
  ];
  await load(graphOf(nodes, { size: longs([1 << 14, 1 << 14]), one: floats([1]) }));
  assert.ok(memory().bytes - before < 1 << 20);
});

test("shape arithmetic runs again only as far as its shapes have changed", async () => {
  const model = await load(
    {
      inputs: ["x"],
      constants: { zero: longs([0], []), one: longs([1], []) },
      nodes: [node("shape = Shape x"), node("rows = Gather shape zero"), node("y = Range zero rows one")],
      outputs: ["y"],
    },
    { skipPasses: true },
  );
  const runs = [
    [2, 3],
    [2, 3],
    [2, 4],
    [3, 4],
    [20_000, 1],
    [20_000, 1],
    [3, 4],
  ].map((shape) => {
    const counts = nodesRun(model, { x: ones(shape) });
    assert.deepEqual(model.forward({ x: ones(shape) }).y.shape, [shape[0]]);
    return Object.keys(counts).sort().join();
  });
  const all = "Gather,Range,Shape";
  assert.deepEqual(runs, [all, "", "Gather,Shape", all, all, "Range", all]);
});

test("a value is freed at its last use", async () => {
  const nodes = Array.from({ length: 100 }, (_, i) => node(`v${i + 1} = Softmax v${i}`));
  const model = await load({ inputs: ["v0"], nodes, outputs: ["v100"] });
  const before = memory().heapBytes;
  model.forward({ v0: ones([1 << 18]) });
  assert.ok(memory().heapBytes - before < 20 << 20);
});

test("a long chain loads and runs without recursion", async () => {
  const nodes = Array.from({ length: 20_001 }, (_, i) => node(`v${i + 1} = Neg v${i}`)).reverse();
  for (const [output, want] of [
    ["v20001", [-1, 2]],
    ["v0", [1, -2]],
  ])
    assert.deepEqual(
      (await load({ inputs: ["v0"], nodes, outputs: [output] })).forward({ v0: x })[output].toArray(),
      want,
    );
});

test("a float16 model is computed in float32, keeps its large weights, and gives float16", async () => {
  const halves = (t) => ({ data: saveNpy(t).subarray(-t.nbytes), shape: t.shape, dtype: "float16" });
  const [w, input] = [sample([256, 256], 1, { dtype: "float16" }), sample([3, 256], 2, { dtype: "float16" })];
  const graph = {
    inputs: { x: { dtype: "float16" } },
    constants: { w: halves(w), big: halves(tensor([4096], { dtype: "float16" })) },
    nodes: [node("p = MatMul x w"), node("q = Add p big"), node("r = Relu q"), node("y = Sub r big")],
    outputs: { y: { dtype: "float16" } },
  };
  const before = memory().bytes;
  const model = await load(graph);
  assert.ok(memory().bytes - before < 1.1 * w.nbytes);
  const { y } = model.forward({ x: input });
  assert.equal(y.dtype, "float16");
  assertClose(y, input.cast("float32").matmul(w), 2e-3);
  assert.equal(nodesRun(model, { x: input }).Cast, 2);
  assert.equal((await load(graph, { skipPasses: true })).forward({ x: input }).y.dtype, "float16");
});

test("weights that are stored in float16 and cast are not cast in each run", async () => {
  const w = sample([256, 256], 1, { dtype: "float16" });
  const graph = {
    inputs: { x: {} },
    constants: { w: { data: saveNpy(w).subarray(-w.nbytes), shape: w.shape, dtype: "float16" } },
    nodes: [node("wide = Cast w", { to: 1 }), node("y = MatMul x wide")],
    outputs: ["y"],
  };
  const feeds = { x: sample([3, 256], 2) };
  for (const skipPasses of [[], ["foldConstants"]]) {
    const model = await load(graph, { skipPasses });
    assert.equal(nodesRun(model, feeds).Cast, undefined);
    assertClose(model.forward(feeds).y, feeds.x.matmul(w.cast("float32")), 1e-5);
  }
});
