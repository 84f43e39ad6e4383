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
