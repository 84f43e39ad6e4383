// A loaded model as its user sees it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, sample } from "../../support/check.js";
import { checkpoint, grad, manualSeed, memory, ones, profile, scope, tensor, vjp, zeros } from "../../support/lib.js";
import { bools, floats, load, longs, node, nodesRun, valuesOf } from "../../support/onnx.js";

const twoHeads = {
  inputs: { x: { shape: ["batch", 2] }, ids: { dtype: "int64", shape: [-1] } },
  constants: { table: floats([10, 20, 30]) },
  nodes: [node("y = Neg x"), node("picked = Gather table ids", {}, "lookup")],
  outputs: { y: { shape: ["batch", 2] }, picked: {} },
  metadata: { author: "someone" },
};
const x = tensor([[1, 2]]);

test("it tells its inputs, outputs and metadata", async () => {
  const model = await load(twoHeads);
  assert.ok(model instanceof nn.Module);
  assert.deepEqual(model.inputs, [
    { name: "x", dtype: "float32", shape: ["batch", 2] },
    { name: "ids", dtype: "int64", shape: ["?"] },
  ]);
  assert.deepEqual(model.outputs[1], { name: "picked", dtype: "float32", shape: undefined });
  const { irVersion, opsets, properties } = model.metadata;
  assert.deepEqual([irVersion, opsets[""], properties], [10, 21, { author: "someone" }]);
  assert.deepEqual(model.stateDict(), {});
});

test("`outputs` computes only what those need, and the other feeds may be left out", async () => {
  const model = await load(twoHeads);
  assert.deepEqual(valuesOf(model.forward({ x }, { outputs: ["y"] })), { y: [[-1, -2]] });
  assert.deepEqual(nodesRun(model, { x, ids: longsOf([9]) }, { outputs: ["y"] }), { Neg: 1 });
  assert.deepEqual(valuesOf(model.forward({ x, ids: longsOf([1]) })), { y: [[-1, -2]], picked: [20] });
  assert.throws(
    () => model.forward({ x }, { outputs: ["picked"] }),
    /"ids" must be int64 of shape \[\?\], but it is missing/,
  );
  assert.throws(() => model.forward({ x }, { outputs: ["z"] }), {
    name: "ArgumentError",
    message: /one of "y", "picked"/,
  });
});

const longsOf = (values) => tensor(values, { dtype: "int64" });

test("a wrong feed names the input, and what it wants", async () => {
  const model = await load(twoHeads);
  const ids = longsOf([0]);
  const gone = ones([1, 2]);
  gone.dispose();
  const wants = 'forward: the input "x" must be float32 of shape [batch, 2], but';
  for (const [given, name, fault] of [
    [ones([1, 3]), "ShapeError", "it has shape [1, 3]"],
    [ones([2]), "ShapeError", "it has shape [2]"],
    [x.cast("int32"), "DTypeError", "it is int32"],
    [[[1, 2]], "ArgumentError", "got an array"],
    [undefined, "ArgumentError", "it is missing"],
    [gone, "DisposedError", "it was disposed, or its scope has ended"],
  ])
    assert.throws(() => model.forward({ x: given, ids }), { name, message: `${wants} ${fault}` });
  assert.throws(() => model.forward({ X: x, ids }), /no input "X"; it has "x", "ids"/);
  assert.throws(() => model.forward({ x, ids, more: x }), /no input "more"/);
  assert.throws(() => model.forward(x), /an object of tensors by name: "x", "ids"/);
});

test("an integer feed is cast if its values fit", async () => {
  const model = await load({ inputs: { x: { dtype: "uint8" } }, nodes: [], outputs: ["x"] });
  assert.deepEqual(model.forward({ x: longsOf([0, 255]) }).x.data(), Uint8Array.of(0, 255));
  for (const value of [-1, 256])
    assert.throws(() => model.forward({ x: longsOf([1, value]) }), {
      name: "DTypeError",
      message: new RegExp(`holds ${value}$`),
    });
});

test("an error in a run names the node, keeps nothing, and leaves the model usable", async () => {
  const model = await load(twoHeads);
  const feeds = { x, ids: longsOf([3]) };
  model.forward({ x, ids: longsOf([0]) });
  const before = memory().bytes;
  assert.throws(() => model.forward(feeds), { name: "IndexError", message: /^forward: node "lookup" \(Gather\): / });
  assert.equal(memory().bytes, before);
  assert.deepEqual(model.forward({ x, ids: longsOf([2]) }).picked.toArray(), [30]);
});

test("feeds, and outputs that are constants or remembered, never change", async () => {
  const model = await load({
    inputs: ["x"],
    constants: { c: floats([1, 2]) },
    nodes: [node("a = Relu x"), node("y = Neg a"), node("shape = Shape x")],
    outputs: ["y", "c", "shape"],
  });
  const fed = ones([50_000]);
  for (let run = 0; run < 2; run++) {
    const { y, c, shape } = model.forward({ x: fed });
    assert.deepEqual(
      [y.sum().item(), fed.sum().item(), c.toArray(), shape.data()[0]],
      [-50_000, 50_000, [1, 2], 50_000n],
    );
    c.sliceAssignInPlace(9, 0);
    shape.sliceAssignInPlace(9, 0);
  }
});

test("random operators follow the library's seed", async () => {
  const model = await load({
    nodes: ["a", "b"].map((name) => node(`${name} = RandomUniform`, { shape: [4] })),
    outputs: ["a", "b"],
  });
  manualSeed(3);
  const [first, second] = [model.forward({}), model.forward({})].map(valuesOf);
  manualSeed(3);
  assert.deepEqual(valuesOf(model.forward({})), first);
  assert.equal(new Set([first.a, first.b, second.a, second.b].flat()).size, 16);
});

test("a node with its own seed draws anew after its graph is built again, and the same in a checkpoint", async () => {
  for (const nodes of [
    [node("noise = RandomUniformLike x", { seed: 1.5 }), node("y = Mul noise x")],
    [node("y = Dropout x ratio isTraining", { seed: 1 })],
  ]) {
    const constants = { ratio: floats([0.5], []), isTraining: bools([1], []) };
    const model = await load({ inputs: { x: {} }, constants, nodes, outputs: ["y"] });
    const f = (t) => model.forward({ x: t }).y;
    const first = f(ones([64]));
    assert.notDeepEqual(model.quantize().forward({ x: ones([64]) }).y, first);
    const { value, grads } = vjp(checkpoint(f), [ones([64])], ones([64]));
    assert.deepEqual(grads[0], value);
  }
});

function classifier() {
  const layers = new nn.Sequential(new nn.Linear(64, 32), new nn.Tanh(), new nn.Linear(32, 4));
  const constants = Object.entries(layers.stateDict()).map(([name, value]) => [
    name,
    { data: value.data(), shape: value.shape },
  ]);
  const graph = {
    inputs: { x: { shape: ["n", 64] } },
    constants: { ...Object.fromEntries(constants), order: longs([1, 0]) },
    nodes: [
      node("h = Gemm x 0.weight 0.bias", { transB: 1 }),
      node("t = Tanh h"),
      node("w = Transpose 2.weight"),
      node("p = MatMul t w"),
      node("y = Add p 2.bias"),
    ],
    outputs: ["y"],
  };
  return { layers, graph };
}
const batch = sample([5, 64], 1);

test("grad reaches the inputs, to second order and through a checkpoint", async () => {
  const { layers, graph } = classifier();
  const model = await load(graph);
  const [ours, theirs] = [(t) => model.forward({ x: t }).y, (t) => layers.forward(t)].map(
    (f) => (t) => f(t).square().sum(),
  );
  const second = (f) => grad((t) => grad(f)(t).square().sum())(batch);
  assertClose(grad(ours)(batch), grad(theirs)(batch), 1e-5);
  assertClose(grad(checkpoint(ours))(batch), grad(theirs)(batch), 1e-5);
  assertClose(second(ours), second(theirs), 1e-5);
});

test("a checkpoint drops what the model's gradient needs", async () => {
  const nodes = Array.from({ length: 8 }, (_, i) => node(`h${i + 1} = Tanh h${i}`));
  const model = await load({ inputs: { h0: {} }, nodes, outputs: ["h8"] });
  const input = sample([1000], 1);
  const f = (h0) => model.forward({ h0 }).h8.sum();
  let heldBytes;
  const gradient = grad((t) => {
    const before = memory().bytes;
    const value = checkpoint(f)(t);
    heldBytes = memory().bytes - before;
    return value;
  })(input);
  assert.ok(heldBytes < input.nbytes, `${heldBytes} bytes are held`);
  assert.deepEqual(gradient, grad(f)(input));
});

test("with `trainable`, it trains as the same layers do, and its state is saved and loaded", async () => {
  const { layers, graph } = classifier();
  const model = await load(graph, { trainable: true });
  assert.deepEqual(Object.keys(model.parameters()), ["0.weight", "0.bias", "2.weight", "2.bias"]);
  const train = (module, forward) => {
    const optimizer = new optim.Adam(module.freeze("0.bias"), { lr: 0.01 });
    return [0, 1, 2].map(() => optimizer.minimize(() => forward(batch).square().mean()));
  };
  assertClose(
    train(model, (t) => model.forward({ x: t }).y),
    train(layers, (t) => layers.forward(t)),
    1e-5,
  );
  const other = await load(graph, { trainable: true });
  other.loadStateDict((await loadSafetensors(saveSafetensors(model.stateDict()))).tensors);
  assertClose(other.forward({ x: batch }).y, layers.forward(batch), 1e-5);
});

test("quantize shrinks the weights of products, by the names in the file", async () => {
  const { layers, graph } = classifier();
  const want = layers.forward(batch);
  const model = await load(graph);
  model.forward({ x: batch }).y.dispose();
  const before = memory().bytes;
  model.quantize({ overrides: [{ match: /0.weight/, skip: true }] });
  scope(() => assertClose(model.forward({ x: batch }).y, want, 0.01));
  assert.ok(before - memory().bytes > 128 && before - memory().bytes < 512, `${before - memory().bytes} bytes less`);
  model.quantize({ bits: 4 });
  scope(() => assertClose(model.forward({ x: batch }).y, want, 0.2));
  assert.ok(before - memory().bytes > 6000);

  const trainable = (await load(graph, { trainable: true })).quantize();
  const dtypes = Object.values(trainable.stateDict()).map(({ dtype }) => dtype);
  assert.deepEqual(dtypes, ["qint8", "float32", "qint8", "float32"]);
  assertClose(trainable.forward({ x: batch }).y, want, 0.02);
});

test("dispose frees all of it, and outputs stay valid", async () => {
  const { graph } = classifier();
  for (const trainable of [false, true]) {
    const before = memory();
    const model = await load(graph, { trainable });
    const { y } = model.forward({ x: batch });
    model[Symbol.dispose ?? Symbol.for("Symbol.dispose")]();
    assert.equal(y.isFinite().all().toArray(), true);
    assert.throws(() => model.forward({ x: batch }), { name: "DisposedError", message: /the model was disposed/ });
    assert.ok(memory().bytes - before.bytes < 200);
  }
});

test("quantize and dispose of a module reach an ONNX model in it", async () => {
  const { graph } = classifier();
  for (const trainable of [false, true]) {
    const alone = (await load(graph, { trainable })).quantize({ bits: 4, overrides: [{ match: /^0\./, bits: 8 }] });
    const want = alone.forward({ x: batch }).y;
    const body = await load(graph, { trainable });
    const model = Object.assign(new nn.Module(), { body, head: new nn.Linear(4, 1) });
    assert.notDeepEqual(body.forward({ x: batch }).y, want);
    model.quantize({ bits: 4, overrides: [{ match: /^body\.0\./, bits: 8 }] });
    assert.deepEqual(body.forward({ x: batch }).y, want);
    model.dispose();
    assert.throws(() => body.forward({ x: batch }), { name: "DisposedError", message: /the model was disposed/ });
  }
});

test("profile counts eager calls and nodes, slowest first", async () => {
  const model = await load(twoHeads);
  const feeds = { x, ids: longsOf([1]) };
  const square = zeros([200, 200]);
  const { result, ops } = profile(() => [square.matmul(square).matmul(square).data(), model.forward(feeds)].length);
  assert.equal(result, 2);
  assert.deepEqual(Object.fromEntries(ops.map(({ name, calls }) => [name, calls])), {
    matmul: 2,
    data: 1,
    forward: 1,
    Neg: 1,
    Gather: 1,
  });
  assert.ok(ops.every(({ ms }, place) => ms >= (ops[place + 1]?.ms ?? 0)));
  const named = profile(() => model.forward(feeds), { byNode: true }).ops.map(({ name }) => name);
  assert.ok(named.includes('node "lookup" (Gather)'));
  assert.throws(() => profile(async () => {}), /synchronous/);
});
