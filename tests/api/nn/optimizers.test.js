import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import {
  ArgumentError,
  arange,
  cat,
  getRngState,
  manualSeed,
  memory,
  ones,
  ShapeError,
  setRngState,
  tensor,
  zeros,
} from "../../support/lib.js";
import { assertSameTensors, casesOf, under } from "../../training/support.js";

const CLASSES = { ...optim };
const { x, y } = under("problem");
const viaFile = async (owner) => (await loadSafetensors(saveSafetensors(owner.stateDict()))).tensors;

/** The problem of generate.py. */
function setUp({ name, options, clipping }, dtype) {
  const model = new nn.Sequential(new nn.Linear(3, 5), new nn.Tanh(), new nn.Linear(5, 2), new nn.Linear(1, 1));
  model.cast(dtype).loadStateDict(under("start"));
  const optimizer = new CLASSES[name](model, options);
  const loss = () => model[2].forward(model[1].forward(model[0].forward(x.cast(dtype)))).mseLoss(y.cast(dtype));
  return { model, optimizer, steps: (length) => Array.from({ length }, () => optimizer.minimize(loss, clipping)) };
}

for (const item of casesOf("optimizers")) {
  const title = `${item.name} ${JSON.stringify(item.options)}`;
  test(`${title} follows PyTorch for twenty steps`, () => {
    // LBFGS magnifies rounding at each step, so only float64 can follow it that far.
    const precisions = item.name === "LBFGS" ? { float64: 1e-7 } : { float64: 1e-12, float32: 1e-5 };
    for (const [dtype, tolerance] of Object.entries(precisions)) {
      const { model, steps } = setUp(item, dtype);
      assertClose(steps(20), under(`optimizers/${item.index}`).losses, tolerance);
      assertSameTensors(model.stateDict(), under(`optimizers/${item.index}/end`), tolerance);
    }
  });

  test(`${title} resumes from files bit for bit, and frees what it makes`, async () => {
    const [first, second] = [setUp(item, "float32"), setUp(item, "float32")];
    first.steps(4);
    second.model.loadStateDict(await viaFile(first.model));
    second.optimizer.loadStateDict(await viaFile(first.optimizer));
    assert.deepEqual(second.steps(4), first.steps(4));
    assertSameTensors(second.model.stateDict(), first.model.stateDict());
    first.optimizer.dispose();
    const before = memory().tensors;
    first.steps(3);
    first.optimizer.dispose();
    assert.ok(memory().tensors <= before);
  });
}

test("schedules give PyTorch's rates", () => {
  const makers = casesOf("schedules").map(({ name, args, options }) => [
    name,
    (optimizer) => new CLASSES[name](optimizer, ...args, options),
  ]);
  const phases = (optimizer) => [
    new optim.LinearLR(optimizer, { startFactor: 0.1, totalIters: 4 }),
    new optim.CosineAnnealingLR(optimizer, 16),
  ];
  makers.push(["SequentialLR", (optimizer) => new optim.SequentialLR(optimizer, phases(optimizer), [4])]);
  for (const [name, make] of makers) {
    const optimizer = new optim.SGD([x], { lr: 0.5 });
    const schedule = make(optimizer);
    for (const rate of under("schedules")[name].data()) {
      assertClose([optimizer.lr], [rate], 1e-14, name);
      schedule.step();
    }
  }
});

function noisyRun() {
  const model = new nn.Sequential(new nn.Linear(3, 8), new nn.BatchNorm1d(8), new nn.Dropout(0.2), new nn.Linear(8, 2));
  const optimizer = new optim.AdamW(model, { lr: 0.01 });
  const schedule = new optim.CosineAnnealingLR(optimizer, 10_000);
  const epoch = () => {
    for (const batch of optim.batches({ x, y }, 4)) {
      optimizer.minimize(() => model.forward(batch.x).mseLoss(batch.y), { clipNorm: 1 });
      schedule.step();
    }
  };
  return { parts: [model, optimizer, schedule], epoch };
}

test("a run with dropout, batch norm, shuffling and a schedule resumes bit for bit", async () => {
  manualSeed(1);
  const first = noisyRun();
  first.epoch();
  const [files, random] = [await Promise.all(first.parts.map(viaFile)), getRngState()];
  first.epoch();
  const second = noisyRun();
  for (const [index, part] of second.parts.entries()) part.loadStateDict(files[index]);
  setRngState(random);
  second.epoch();
  for (const [index, part] of second.parts.entries())
    assertSameTensors(part.stateDict(), first.parts[index].stateDict());
});

test("memory is flat over 10,000 steps with no dispose", () => {
  const { epoch } = noisyRun();
  epoch();
  const before = memory();
  for (let count = 0; count < 2500; count++) epoch();
  assert.deepEqual(memory(), before);
});

test("memory is flat for plain tensors too, and those that were read stay valid", () => {
  const parameters = { w: ones([1000]) };
  const optimizer = new optim.SGD(parameters, { lr: 0.25 });
  const step = () => optimizer.minimize(() => parameters.w.square().sum());
  step();
  const [held, before] = [parameters.w, memory()];
  for (let count = 0; count < 100; count++) step();
  assert.deepEqual(memory(), before);
  assert.equal(held.max().item(), 0.5);
});

test("the kernel agrees with plain ops at any size, on views, and in halves", () => {
  const sizes = fc.constantFrom(0, 1, 3, 4, 5, 1023, 1025, 70_001);
  property(
    [sizes, fc.constantFrom("float32", "float64", "bfloat16"), fc.nat(2)],
    (size, dtype, view) => {
      const [w, g] = [1, 2].map((seed) => viewsOf(sample([size, 1], seed, { dtype }))[view]);
      const parameters = { w };
      new optim.Adam(parameters, { lr: 0.1, eps: 0.5 }).step({ w: g });
      const wide = g.cast("float64");
      assert.equal(parameters.w.dtype, dtype);
      assertClose(parameters.w, w.sub(wide.div(wide.abs().add(0.5)).mul(0.1)), dtype === "bfloat16" ? 4e-3 : 1e-6);
    },
    25,
  );
});

test("moments do not decay into the subnormals", () => {
  const optimizer = new optim.Adam({ w: ones([5]) }, { betas: [0.9, 0.9] });
  optimizer.step({ w: ones([5]) });
  const none = zeros([5]);
  for (let count = 0; count < 1000; count++) optimizer.step({ w: none });
  const { "w.exp_avg": first, "w.exp_avg_sq": second } = optimizer.stateDict();
  assertClose(first, none);
  assert.ok(second.min().item() > 2 ** -126 && second.max().item() < 1e-32);
});

test("groups have their own rate and decay, and parameters() stands for its model", () => {
  const model = new nn.Linear(1, 1);
  model.loadStateDict({ weight: ones([1, 1]), bias: ones([1]) });
  const groups = [{ match: /bias/g, lrScale: 2, weightDecay: 0 }];
  const optimizer = new optim.SGD(model.parameters(), { lr: 0.125, weightDecay: 2, groups });
  for (let count = 0; count < 2; count++) optimizer.minimize(() => model.forward(ones([1])));
  assert.deepEqual([model.weight.item(), model.bias.item()], [0.34375, 0.5]);
});

test("a step that throws changes nothing", () => {
  const { model, optimizer } = setUp({ name: "Adam" }, "float32");
  const early = model[0].forward(x).sum();
  const [state, before] = [model.stateDict(), memory().tensors];
  assert.throws(() => optimizer.minimize(() => model[0].forward(x)), ShapeError);
  assert.throws(() => optimizer.minimize(() => early), /does not depend on any parameter/);
  assert.throws(() => optimizer.minimize(async () => early), /synchronous/);
  assert.throws(() => optimizer.minimize(early), ArgumentError);
  assert.throws(() => optimizer.step({ "0.bias": model[0].bias, "0.weight": x }), ShapeError);
  assert.throws(() => optimizer.loadStateDict({ lr: early, "0.bias.step": early }), /missing key 0.bias.exp_avg/);
  assert.equal(memory().tensors, before);
  assertSameTensors(model.stateDict(), state);
  assert.equal(optimizer.lr, 1e-3);
  for (const options of [{ lr: -1 }, { betas: [0.9, 1] }, { learningRate: 1 }, { groups: [{}] }]) {
    assert.throws(() => new optim.Adam(model, options), ArgumentError);
  }
});

test("LBFGS undoes a step whose loss throws part of the way through", () => {
  const { model, optimizer, steps } = setUp({ name: "LBFGS", options: { maxIter: 5 } }, "float32");
  steps(1);
  const before = [model.stateDict(), optimizer.stateDict()];
  let calls = 0;
  const failing = () => (++calls < 3 ? model[0].forward(x).square().mean() : x.add(y));
  assert.throws(() => optimizer.minimize(failing), ShapeError);
  assertSameTensors(model.stateDict(), before[0]);
  assertSameTensors(optimizer.stateDict(), before[1]);
});

test("batches show each row once a pass, shuffled alike and anew, and stay valid", () => {
  const rows = arange(0, 50);
  const batches = optim.batches([rows, rows.mul(2).unsqueeze(1)], 16);
  const [first, second] = [[...batches], [...batches]].map((pass) => cat(pass.map(([indices]) => indices)));
  assert.equal(batches.length, 4);
  assertClose(first.sort().values, rows);
  assert.notDeepEqual(first.toArray(), second.toArray());
  for (const [indices, doubled] of batches) assertClose(doubled.squeeze(1), indices.mul(2));
  const plain = optim.batches(tensor([1, 2, 3]), 2, { shuffle: false, dropLast: true });
  assert.deepEqual(
    [...plain].map((batch) => batch.toArray()),
    [[1, 2]],
  );
  assert.throws(() => optim.batches([rows, x], 4), ShapeError);
});
