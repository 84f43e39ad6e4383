// Fails each allocation of a workload in turn.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as io from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { buildArgs, invoke, replaceAt } from "../conformance/run.mjs";
import { at, calls, outputsOf, someOfEach } from "../support/calls.js";
import { sample } from "../support/check.js";
import * as lib from "../support/lib.js";
import { allocatedBytes, core } from "./core.js";

/** `work` gives plain values, which must come out the same after every failure. It may be async. */
async function failEachAllocation(name, work) {
  const want = await work();
  await work(); // By now, whatever is kept for a reused weight has been made.
  const before = allocatedBytes();
  for (let count = 0; ; count++) {
    core.failAllocationAfter(count);
    let [got, error] = [];
    try {
      got = await work();
    } catch (thrown) {
      error = thrown;
    }
    const hasFailed = core.failAllocationAfter(-1) < 0;
    const note = `${name}, allocation ${count}`;
    if (error) assert.ok(hasFailed && error instanceof lib.OutOfMemoryError, `${note}: ${error.stack}`);
    else assert.deepEqual(got, want, note);
    assert.ok(allocatedBytes() <= before, `${note} left ${allocatedBytes() - before} bytes`);
    if (!hasFailed) return;
  }
}

const dataOf = (tensors) => tensors.map((tensor) => tensor.data());

test("every op and its gradient", async () => {
  const withGradients = calls.filter(({ grad }) => grad);
  const quantized = calls.filter(({ args }) => JSON.stringify(args).includes('"quantize"'));
  for (const entry of [...someOfEach(calls, 1), ...someOfEach(withGradients, 2), ...someOfEach(quantized, 3)]) {
    const args = buildArgs(lib, entry.args);
    const wrt = entry.grad?.wrt ?? [];
    const total = (inputs) =>
      outputsOf(
        invoke(
          lib,
          entry,
          wrt.reduce((tree, path, i) => replaceAt(tree, path, inputs[i]), args),
        ),
      )
        .at(0)
        .sum();
    await failEachAllocation(entry.name, () =>
      lib.scope(() => {
        lib.manualSeed(1);
        if (wrt.length === 0 || entry.op === "lu") return dataOf(outputsOf(invoke(lib, entry, args)));
        return dataOf(lib.grad(total)(wrt.map((path) => at(args, path))));
      }),
    );
  }
});

test("a tensor on its way out of the heap and back", async () => {
  const base = sample([40, 3], 1);
  const views = [base.transpose(), base.slice(3), base.quantize({ dim: 0 })];
  await failEachAllocation("parking", () =>
    lib.scope(() => {
      const doubled = (x) => {
        const y = x.mul(2);
        lib.zeros([1]);
        core.reclaim();
        return y.mul(base).sum();
      };
      return dataOf([lib.grad(doubled)(base), ...views]);
    }),
  );
});

test("a chain on a convolution, and recurrent and normalizing layers", async () => {
  const [x, filters] = [sample([2, 3, 4], 1), sample([3, 3, 1], 2)];
  const layers = [new nn.LSTM(4, 4), new nn.BatchNorm1d(3, { trackRunningStats: false })];
  const loss = (input) => {
    const shared = input.conv1d(filters).add(1).clamp(0, 2);
    const { output } = layers[0].forward(shared.mul(shared), null, { lengths: [3, 2] });
    return layers[1].forward(output).add(shared).square().sum();
  };
  await failEachAllocation("layers", () => lib.scope(() => lib.grad(loss)(x).data()));
});

test("an update in place either happens or changes nothing", async () => {
  const rows = lib.tensor([1, 1], { dtype: "int32" });
  await failEachAllocation("updating", () =>
    lib.scope(() => {
      const x = lib.ones([400, 16], { dtype: "uint8" });
      const row = x.slice(1);
      try {
        x.indexAddInPlace(0, rows, 3);
      } catch (error) {
        assert.ok(error instanceof lib.OutOfMemoryError, error.stack);
        x.indexAddInPlace(0, rows, 3);
      }
      let grown = x;
      for (let i = 0; i < 5; i++) grown = lib.cat([grown, row.unsqueeze(0)]);
      return grown.data();
    }),
  );
});

test("a training step either happens or changes nothing", async () => {
  const [x, labels] = [sample([2, 1, 6, 6], 1), lib.tensor([0, 2], { dtype: "int32" })];
  await failEachAllocation("training", () => {
    const left = core.failAllocationAfter(-1);
    lib.manualSeed(1);
    const model = new nn.Sequential(
      new nn.Conv2d(1, 2, 3),
      new nn.ReLU(),
      new nn.MaxPool2d(2),
      new nn.Flatten(),
      new nn.Linear(8, 3),
    );
    const optimizer = new optim.Adam(model);
    const step = () => optimizer.minimize(() => model.forward(x).crossEntropy(labels));
    step();
    core.failAllocationAfter(left);
    try {
      step();
    } catch (error) {
      assert.ok(error instanceof lib.OutOfMemoryError, error.stack);
      step();
    }
    const after = core.failAllocationAfter(-1);
    const weights = lib.scope(() => dataOf(Object.values(model.stateDict())));
    optimizer.dispose();
    model.dispose();
    core.failAllocationAfter(after);
    return weights;
  });
});

test("loading and saving", async () => {
  const tensors = { a: sample([5, 3], 1), b: sample([4], 2, { dtype: "float16" }) };
  const take = (loaded) => {
    try {
      return dataOf(Object.values(loaded));
    } finally {
      for (const tensor of Object.values(loaded)) tensor.dispose();
    }
  };
  const withQuantized = { ...tensors, q: sample([2, 64], 3).quantize({ bits: 4, blockSize: 32 }) };
  await failEachAllocation("safetensors", async () =>
    take((await io.loadSafetensors(io.saveSafetensors(withQuantized))).tensors),
  );
  await failEachAllocation("npz", async () => take(await io.loadNpz(io.saveNpz(tensors))));
});
