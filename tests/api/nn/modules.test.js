import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, sample } from "../../support/check.js";
import {
  ArgumentError,
  cat,
  checkpoint,
  manualSeed,
  memory,
  ones,
  rand,
  ShapeError,
  scope,
  tensor,
  zeros,
} from "../../support/lib.js";
import { assertSameTensors } from "../../training/support.js";

const mlp = () => new nn.Sequential(new nn.Linear(4, 8), new nn.ReLU(), new nn.Linear(8, 2));
const x = sample([5, 4], 1);
const stepper = (model) => {
  const optimizer = new optim.SGD(model, { lr: 0.1 });
  return () => optimizer.minimize(() => model.forward(x).square().mean());
};

class Custom extends nn.Module {
  gain = ones([4]);
  blocks = [{ layer: new nn.Linear(4, 4), shift: zeros([4]) }];
  #factor = 2;
  forward(input) {
    const [{ layer, shift }] = this.blocks;
    return layer.forward(input.mul(this.gain)).add(shift).mul(this.#factor);
  }
}

test("parameters are found in fields, arrays and objects, and outlive the scope that made them", () => {
  const model = scope(() => new Custom());
  model.parent = model;
  assert.deepEqual(Object.keys(model.stateDict()), [
    "gain",
    "blocks.0.layer.weight",
    "blocks.0.layer.bias",
    "blocks.0.shift",
  ]);
  const before = model.stateDict();
  scope(() => stepper(model)());
  for (const [name, after] of Object.entries(model.stateDict())) assert.ok(!after.allClose(before[name]), name);
});

test("forward frees its temporaries, also when it throws, but not what it stores", () => {
  class Remembering extends nn.Module {
    seen = [];
    forward = (input, cache) => {
      this.last = input.add(1).add(1);
      this.seen.push(input.mul(2).mul(2));
      cache.keys = cat([cache.keys, input.neg()]);
      return { total: input.square().sum() };
    };
  }
  const [model, custom, cache] = [new Remembering(), new Custom(), { keys: x }];
  custom.gain = ones([1]); // So that a wrong width fails only after a temporary is made.
  custom.forward(x);
  const wrong = ones([3, 5]);
  const before = memory().tensors;
  const { total } = model.forward(x, cache);
  custom.forward(x);
  assert.throws(() => custom.forward(wrong), ShapeError);
  assert.equal(memory().tensors - before, 5);
  assert.ok([model.last, model.seen[0], cache.keys, total].every(({ isDisposed }) => !isDisposed));
});

test("tensors that a user holds survive training, loading, quantizing and dispose", () => {
  const model = mlp();
  const step = stepper(model);
  step();
  const [snapshot, weight] = [model.stateDict(), model.at(0).weight];
  const values = weight.data();
  step();
  model.loadStateDict(snapshot);
  step();
  model.quantize().dispose();
  assertClose(weight, values);
  assertClose(snapshot["0.weight"], values);
});

test("state that forward assigns is not trained over, and what it replaces is freed", () => {
  class Stateful extends nn.Module {
    gain = ones([1]);
    calls = zeros([1]);
    mean = this.registerBuffer("mean", zeros([4]));
    forward(input) {
      const { mean, calls } = this;
      this.mean = mean.lerp(input.mean(0), 0.1);
      this.calls = calls.add(1);
      return input.sub(mean).mul(this.gain).div(calls.add(1));
    }
  }
  const model = new Stateful();
  const step = stepper(model);
  step();
  step();
  const before = memory().tensors;
  for (let count = 0; count < 98; count++) step();
  assert.ok(memory().tensors <= before);
  assert.equal(model.calls.item(), 100);
  assertClose(model.mean, x.mean(0), 1e-4);
});

test("a model that is built only to load weights takes no memory of its own", () => {
  const given = { weight: zeros([]).expand([20_000, 20_000]), bias: zeros([20_000]) };
  const before = memory();
  const layer = new nn.Linear(20_000, 20_000);
  const { shape, dtype, size, nbytes, quantization } = layer.weight;
  assert.deepEqual([shape, dtype, size, nbytes, quantization], [[20_000, 20_000], "float32", 4e8, 16e8, undefined]);
  layer.loadStateDict(given);
  assert.deepEqual([memory().bytes, memory().heapBytes], [before.bytes, before.heapBytes]);
});

test("a seed fixes the first weights, whenever they are first used, and that use draws nothing", () => {
  manualSeed(3);
  const early = mlp().stateDict();
  const next = rand([3]);
  manualSeed(3);
  const model = mlp();
  assertClose(rand([3]), next);
  manualSeed(4);
  model.at(-1).bias.sum();
  assertSameTensors(model.stateDict(), early);
});

test("loadStateDict checks everything before it changes anything", () => {
  const model = mlp();
  const before = model.stateDict();
  const { "2.bias": _, ...short } = mlp().stateDict();
  assert.throws(
    () => model.loadStateDict({ ...short, extra: x }),
    /missing keys \[2.bias\], unexpected keys \[extra\]/,
  );
  assert.throws(() => model.loadStateDict({ ...short, "2.bias": x }), /2.bias must have shape \[2\]/);
  assert.throws(() => model.loadStateDict({ ...short, "2.bias": [1, 2] }), ArgumentError);
  assertSameTensors(model.stateDict(), before);
  const half = { "2.bias": ones([2], { dtype: "float16" }) };
  model.loadStateDict(half, { strict: false });
  assert.equal(model[2].bias.dtype, "float32");
  model.loadStateDict(half, { strict: false, assign: true });
  assert.equal(model[2].bias.dtype, "float16");
});

test("tied weights train, load and quantize as one", () => {
  const model = new nn.Sequential(new nn.Embedding(6, 4), new nn.Linear(4, 6, { bias: false }));
  model[1].weight = model[0].weight;
  const start = model[0].weight;
  const tokens = tensor([0, 5], { dtype: "int32" });
  new optim.SGD(model, { lr: 1 }).minimize(() => model.forward(tokens).sum());
  const rows = tokens.oneHot(6).sum(0).unsqueeze(1);
  assertClose(model[1].weight, start.sub(rows.mul(start.sum(0))).sub(tokens.embedding(start).sum(0)), 1e-5);
  model.loadStateDict({ "1.weight": start });
  assertClose(model[0].weight, start);
  assert.equal(model.quantize()[0].weight, model[1].weight);
});

test("frozen parameters stay as they are until they are unfrozen", () => {
  const model = mlp().freeze("0");
  const [before, step] = [model.stateDict(), stepper(model)];
  const changed = () => Object.keys(before).filter((name) => !model.stateDict()[name].allClose(before[name]));
  step();
  assert.deepEqual(changed(), ["2.weight", "2.bias"]);
  model.unfreeze("0.bias");
  step();
  assert.deepEqual(changed(), ["0.bias", "2.weight", "2.bias"]);
  assert.throws(() => model.freeze("3"), ArgumentError);
  model.freeze();
  assert.throws(step, /nothing to train/);
});

test("a checkpoint in forward may use the parameters and forward's own tensors", () => {
  class Block extends nn.Module {
    inner = mlp();
    forward(input, wrap) {
      const shift = input.mean();
      return wrap((given) => this.inner.forward(given.add(shift)))(input);
    }
  }
  const model = new Block();
  const gradsWith = (wrap) => new optim.SGD(model).gradients(() => model.forward(x, wrap).square().sum()).grads;
  assertSameTensors(
    gradsWith(checkpoint),
    gradsWith((f) => f),
    1e-6,
  );
});

test("a quantized model saves, and loads into a fresh one", async () => {
  const [model, fresh] = [mlp().quantize({ bits: 4, blockSize: 4 }), mlp()];
  fresh.loadStateDict((await loadSafetensors(saveSafetensors(model.stateDict()))).tensors);
  assert.equal(fresh[0].weight.dtype, "qint4");
  assertClose(fresh.forward(x), model.forward(x));
});

for (const settings of [{ bits: 8 }, { bits: 4, blockSize: 32 }]) {
  test(`an adapter learns under a frozen model of ${settings.bits} bits`, () => {
    class Adapted extends nn.Module {
      base = new nn.Sequential(new nn.Linear(32, 64), new nn.Tanh(), new nn.Linear(64, 8)).quantize(settings).freeze();
      down = new nn.Linear(32, 2, { bias: false });
      up = zeros([32, 2]);
      forward(input) {
        return this.base.forward(input.add(this.down.forward(input).linear(this.up)));
      }
    }
    manualSeed(1);
    const model = new Adapted();
    const inputs = sample([128, 32], 2);
    const targets = model.base.forward(inputs.add(inputs.matmul(sample([32, 1], 3)).mul(sample([32], 4).mul(0.3))));
    const before = model.base.stateDict();
    const optimizer = new optim.Adam(model, { lr: 0.02 });
    const losses = Array.from({ length: 150 }, () => optimizer.minimize(() => model.forward(inputs).mseLoss(targets)));
    assert.ok(losses.at(-1) < losses[0] / 100, `from ${losses[0]} to ${losses.at(-1)}`);
    assertSameTensors(model.base.stateDict(), before);
  });
}
