// Half parameters are stepped in float32.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, sample } from "../../support/check.js";
import { ArgumentError, full, manualSeed, ones, tensor, vjp } from "../../support/lib.js";

const CLASSES = { ...optim };
const SETTINGS = {
  SGD: { lr: 1e-4 },
  Adam: { lr: 1e-4 },
  AdamW: { lr: 1e-4, weightDecay: 1 },
  RMSprop: { lr: 2e-5, momentum: 0.5 },
  Adagrad: { lr: 2e-4 },
  LBFGS: { lr: 2e-4, maxIter: 1 },
};

/** The loss is linear, so its gradient is exact in every dtype. */
function setUp(name, dtype) {
  const held = { w: tensor([1, -2], { dtype }) };
  const optimizer = new CLASSES[name](held, SETTINGS[name]);
  const steps = (count) => {
    for (let step = 0; step < count; step++) optimizer.minimize(() => held.w.cast("float32").sum());
    return held.w;
  };
  return { held, optimizer, steps };
}

for (const name of Object.keys(SETTINGS)) {
  for (const dtype of ["float16", "bfloat16"]) {
    test(`${name} adds up steps that ${dtype} cannot hold, also across a file`, async () => {
      const [first, second] = [setUp(name, dtype), setUp(name, dtype)];
      second.held.w = first.steps(70).detach();
      second.optimizer.loadStateDict((await loadSafetensors(saveSafetensors(first.optimizer.stateDict()))).tensors);
      const want = setUp(name, "float32").steps(200).cast(dtype);
      assert.notEqual(want.toArray()[0], 1);
      for (const { steps } of [first, second]) {
        assert.equal(steps(130).dtype, dtype);
        assertClose(steps(0), want);
      }
    });
  }

  test(`${name} goes on from a half parameter that was assigned since`, () => {
    const { held, steps } = setUp(name, "bfloat16");
    steps(3);
    held.w = tensor([64, 32], { dtype: "bfloat16" });
    assert.deepEqual(steps(1).toArray(), [64, 32]);
  });
}

test("layers take their statistics and their gradients in float32, and give halves", () => {
  const layers = [
    () => new nn.BatchNorm2d(4),
    () => new nn.LayerNorm(8),
    () => new nn.RMSNorm(8),
    () => new nn.GroupNorm(2, 4),
    () => new nn.AdaptiveAvgPool2d(1),
    () => new nn.Dropout2d(0.3),
  ];
  // The variance of these is past the largest float16.
  const [x, cotangent] = [600, 1].map((high, seed) =>
    sample([16, 4, 8, 8], seed, { low: -high, high, dtype: "float16" }),
  );
  for (const make of layers) {
    const [got, want] = ["float16", "float32"].map((dtype) => {
      manualSeed(1);
      const layer = make().cast(dtype);
      const f = (input, parameters) => layer.withParameters(parameters, () => layer.forward(input).expand(x.shape));
      const { value, grads } = vjp(f, [x.cast(dtype), layer.parameters()], cotangent.cast(dtype));
      return [value, grads[0], ...Object.values(grads[1]), layer.running_var ?? value];
    });
    for (const [index, found] of got.entries()) {
      assert.equal(found.dtype, "float16");
      assertClose(found, want[index].cast("float16"), 0, String(make));
    }
  }
  const attention = new nn.MultiheadAttention(8, 2, { dropout: 0.5 }).cast("float16");
  const [query, masks] = [x.slice(0), { keyPaddingMask: x.slice(0, null, 0).gt(0) }];
  assert.equal(attention.forward(query, null, null, masks).dtype, "float16");
  assertClose(attention.weights(query, null, masks).sum(-1), ones([4, 2, 8]), 2e-3);
});

test("clipping works in float32", () => {
  const large = full([1e4], 6e4, { dtype: "float16" });
  const { grads, norm } = optim.clipGradNorm([large], 0.1);
  assertClose([norm], [6e6], 1e-6);
  assertClose(grads[0], full([1e4], 1e-3, { dtype: "float16" }));
  const held = { w: ones([1], { dtype: "bfloat16" }) };
  const optimizer = new optim.SGD(held, { lr: 1 });
  optimizer.step({ w: ones([1], { dtype: "bfloat16" }) }, { clipValue: 0.1 });
  assertClose(optimizer.stateDict()["w.master"], [0.9], 1e-7);
});

test("LBFGS refuses clipping, which it would otherwise ignore", () => {
  const { held, optimizer } = setUp("LBFGS", "float32");
  assert.throws(() => optimizer.minimize(() => held.w.sum(), { clipNorm: 1 }), ArgumentError);
});
