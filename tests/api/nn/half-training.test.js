// Half parameters are stepped in float32.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import * as optim from "smolder-tensor/optim";
import { assertClose } from "../../support/check.js";
import { ArgumentError, full, ones, tensor } from "../../support/lib.js";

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
