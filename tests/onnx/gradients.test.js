// The gradient through each operator matches finite differences, in random graphs of a few nodes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { sample } from "../support/check.js";
import { grad, scope, tensor } from "../support/lib.js";
import { bytesOf, feedsOf } from "./cases.js";
import { generated } from "./python.js";

/** A cast may round, which differences see and gradients do not. */
const hasSlope = ({ kinds }) => !kinds.includes("Cast");
const isFloat = ({ dtype }) => dtype.includes("float");

/** The cases' values tie with each other and lie on kinks, so they are moved a little first. */
function agreesNear(model, testCase, name, seed) {
  const feeds = feedsOf(testCase);
  for (const [i, key] of testCase.variables.entries())
    if (isFloat(feeds[key]))
      feeds[key] = feeds[key].add(sample(feeds[key].shape, seed + i, { low: 0.005, high: 0.055 }));
  const loss = (x) =>
    Object.values(model.forward({ ...feeds, [name]: x }))
      .filter(isFloat)
      .reduce(
        (total, y, i) => total.add(y.cast("float64").mul(sample(y.shape, i)).sum()),
        tensor(0, { dtype: "float64" }),
      );
  const x = feeds[name];
  const direction = sample(x.shape, 99, { dtype: x.dtype });
  const slope = grad(loss)(x).cast("float64").mul(direction).sum().item();
  // A long step may cross a kink, and a short one is lost in rounding, so one of several must agree.
  const differences = [1e-2, 2e-3, 4e-4].map(
    (step) => (loss(x.add(direction.mul(step))).item() - loss(x.sub(direction.mul(step))).item()) / (2 * step),
  );
  return differences.some((difference) => Math.abs(difference - slope) <= 5e-3 * Math.max(1, Math.abs(slope)));
}

test("gradients of the data and the weights", async () => {
  const faults = [];
  const checked = new Set();
  for (const testCase of generated("random_graphs.py", "0", "2000", "short").filter(hasSlope)) {
    const model = await loadOnnx(bytesOf(testCase.model));
    for (const name of testCase.variables.filter((key) => isFloat(testCase.inputs[key]))) {
      // Two maxima may still be nearer than any step. A wrong gradient is wrong at the second point too.
      if (![100, 200].some((seed) => scope(() => agreesNear(model, testCase, name, seed))))
        faults.push(`${testCase.name} (${testCase.kinds}), along ${name}`);
      for (const kind of testCase.kinds) checked.add(kind);
    }
    model.dispose();
  }
  assert.deepEqual(faults, []);
  assert.ok(checked.size > 120);
});
