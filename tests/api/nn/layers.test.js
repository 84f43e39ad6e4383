import assert from "node:assert/strict";
import { test } from "node:test";
import * as nn from "smolder-tensor/nn";
import { assertClose, sample } from "../../support/check.js";
import { ArgumentError, grad, manualSeed, ones, ShapeError, Tensor, zeros } from "../../support/lib.js";
import { assertSameTensors, casesOf, under } from "../../training/support.js";

const CLASSES = { ...nn };
const TOLERANCE = 2e-5;

function build({ name, args, options }) {
  if (!/^Transformer..coder$/.test(name)) return new CLASSES[name](...args, options);
  return new CLASSES[name](() => new CLASSES[`${name}Layer`](...args, options), 2, { norm: new nn.LayerNorm(args[0]) });
}

function run({ name, flags }, layer, [x, ...rest], masks) {
  if (name === "LSTM") return layer.forward(x, rest.length > 0 ? { hidden: rest[0], cell: rest[1] } : null);
  const others = name === "MultiheadAttention" ? [rest[0], rest[1]] : rest;
  const result = layer.forward(x, ...others, ...(/Attention|Transformer/.test(name) ? [{ ...masks, ...flags }] : []));
  return result instanceof Tensor ? { output: result } : result;
}

for (const item of casesOf("layers")) {
  test(`${item.name} ${JSON.stringify(item.options)} takes PyTorch's state dict and gives its answers`, () => {
    const part = (name) => under(`layers/${item.index}/${name}`);
    const has = (name) => Object.keys(part(name)).length > 0;
    const inputs = Object.values(part("inputs"));
    const forward = (layer) => run(item, layer, inputs, part("masks"));
    const [layer, twin] = [build(item), build(item)];
    for (const each of [layer, twin]) each.loadStateDict(part("state"));

    assertSameTensors(forward(layer), part("training"), TOLERANCE);
    if (has("grads")) {
      const total = () =>
        Object.values(forward(twin))
          .map((output) => output.sin().sum())
          .reduce((a, b) => a.add(b));
      const grads = grad((parameters) => twin.withParameters(parameters, total))(twin.parameters());
      assertSameTensors(grads, part("grads"), TOLERANCE);
    }
    if (has("after")) {
      layer.forward(inputs[0].mul(2).add(1));
      assertSameTensors(layer.stateDict(), part("after"), TOLERANCE);
    }
    assertSameTensors(forward(layer.eval()), part(has("eval") ? "eval" : "training"), TOLERANCE);
  });

  if (!Object.values(under(`layers/${item.index}/state`)).some(({ rank }) => rank > 1) || /Norm/.test(item.name))
    continue;
  test(`${item.name} ${JSON.stringify(item.options)} gives nearly the same in int8`, () => {
    const part = (name) => under(`layers/${item.index}/${name}`);
    const layer = build(item);
    layer.loadStateDict(part("state"));
    for (const { rank, dtype } of Object.values(layer.quantize().stateDict())) {
      assert.equal(dtype, rank > 1 ? "qint8" : "float32");
    }
    assertSameTensors(run(item, layer, Object.values(part("inputs")), part("masks")), part("training"), 0.05);
  });
}

test("every layer has a case", () => {
  const tested = ["Lambda", "Module", "ModuleList", "Sequential", ...casesOf("layers").map(({ name }) => name)];
  assert.deepEqual(
    Object.keys(nn).filter((name) => !tested.includes(name)),
    [],
  );
});

test("first weights have PyTorch's ranges", () => {
  manualSeed(1);
  const attention = new nn.MultiheadAttention(64, 2);
  for (const [weight, bound] of [
    [new nn.Linear(100, 50).weight, 0.1],
    [new nn.Linear(100, 5000).bias, 0.1],
    [new nn.Conv2d(32, 40, 5, { groups: 2 }).weight, 0.05],
    [new nn.ConvTranspose2d(60, 4, 5).weight, 0.1],
    [new nn.LSTM(60, 25).weight_ih_l0, 0.2],
    [attention.in_proj_weight, Math.sqrt(6 / 256)],
  ]) {
    assertClose([weight.min().item() / bound, weight.max().item() / bound], [-1, 1], 0.01);
  }
  assertClose([new nn.Embedding(100, 100).weight.std().item()], [1], 0.03);
  assertClose(attention.out_proj.bias, zeros([64]));
});

test("attention with dropout agrees with the fused op, and its weights sum to 1", () => {
  const [x, keyPaddingMask] = [sample([2, 5, 8], 1), sample([2, 5], 2).gt(0.3)];
  const masks = { keyPaddingMask, isCausal: true };
  const layer = new nn.MultiheadAttention(8, 2, { dropout: 1e-9 });
  assertClose(layer.forward(x, x, x, masks), layer.eval().forward(x, x, x, masks), 1e-5);
  assertClose(layer.weights(x).sum(-1), ones([2, 2, 5]), 1e-6);
});

test("bad arguments are refused by name", () => {
  for (const [make, Kind, words] of [
    [() => new nn.Linear(0, 2), ArgumentError, /Linear: inFeatures must be at least 1/],
    [() => new nn.Linear(2, 2, { bais: false }), ArgumentError, /unknown option "bais"/],
    [() => new nn.Linear(2 ** 20, 2 ** 20), ShapeError, /2\^31/],
    [() => new nn.Conv2d(3, 8, 3, 2), ArgumentError, /options must be an object/],
    [() => new nn.Conv2d(3, 8, 3, { groups: 2 }), ArgumentError, /groups must be a divisor/],
    [() => new nn.Conv2d(3, 8, [3], {}), ArgumentError, /kernelSize/],
    [() => new nn.Dropout(2), ArgumentError, /from 0 to 1/],
    [() => new nn.Sequential(nn.ReLU), ArgumentError, /must be a module/],
    [() => new nn.LSTM(2, 2, { batchFirst: false }), ArgumentError, /batchFirst/],
    [() => new nn.MultiheadAttention(8, 3), ArgumentError, /numHeads/],
    [() => new nn.ReLU().forward([1]), ArgumentError, /must be a tensor/],
    [() => new nn.BatchNorm1d(3).forward(ones([1, 3])), ShapeError, /more than one value/],
    [() => new nn.BatchNorm2d(3).forward(ones([2, 3])), ShapeError, /rank 4/],
    [() => new nn.LayerNorm(3, { elementwiseAffine: false }).forward(ones([4])), ShapeError, /must end in \[3\]/],
    [() => new nn.GRU(2, 3).forward(ones([1, 4, 2]), ones([1, 3])), ShapeError, /hidden must have shape \[1, 1, 3\]/],
  ]) {
    assert.throws(make, (error) => error instanceof Kind && words.test(error.message), String(make));
  }
});

test("convolution and pooling layers take [before, after] pairs", () => {
  const x = sample([1, 2, 5, 6], 1);
  const padding = [[2, 0], 1];
  const pairs = [
    [2, 0],
    [1, 1],
  ];
  for (const [paddingMode, mode] of [
    ["zeros", "constant"],
    ["reflect", "reflect"],
  ]) {
    const layer = new nn.Conv2d(2, 3, 3, { padding, paddingMode });
    assertClose(layer.forward(x), x.pad(pairs, { mode }).conv2d(layer.weight, { bias: layer.bias }), TOLERANCE);
  }
  const back = new nn.ConvTranspose2d(2, 3, 3, { padding, bias: false });
  assertClose(back.forward(x), x.convTranspose2d(back.weight).narrow(2, 2, 5).narrow(3, 1, 6), TOLERANCE);
  assertClose(new nn.MaxPool2d(3, { padding }).forward(x), x.pad(pairs, { value: -Infinity }).maxPool2d(3));
  const averaged = new nn.AvgPool2d(3, { padding, dilation: 2 }).forward(x);
  assertClose(averaged, x.pad(pairs).avgPool2d(3, { dilation: 2 }), TOLERANCE);
  for (const bad of [[[1, 2]], [[1, 2, 3], 1], [[-1, 0], 1]])
    assert.throws(() => new nn.Conv2d(2, 3, 3, { padding: bad }), { name: "ArgumentError", message: /padding/ });
});
