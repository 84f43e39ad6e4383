// Seeded random graphs give native ONNX Runtime's outputs, with our passes and without them.
// SMOLDER_TEST_SEED picks other graphs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { memory } from "../support/lib.js";
import { assertGivesOutputs, bytesOf } from "./cases.js";
import { generated } from "./python.js";

const COUNT = 3000;
const cases = generated("random_graphs.py", process.env.SMOLDER_TEST_SEED ?? "0", String(COUNT));

test("ONNX Runtime runs nearly all of the graphs, which hold most operators", () => {
  assert.ok(cases.length > 0.98 * COUNT);
  assert.ok(new Set(cases.flatMap(({ kinds }) => kinds)).size > 150);
});

for (const skipPasses of [true, []]) {
  test(`random graphs, ${skipPasses === true ? "as they are" : "optimized"}`, async () => {
    const before = memory().tensors;
    const faults = [];
    for (const testCase of cases) {
      let model;
      try {
        model = await loadOnnx(bytesOf(testCase.model), { skipPasses });
        // The second run uses what the first has kept.
        for (let run = 0; run < 2; run++) assertGivesOutputs(model, testCase);
      } catch (error) {
        faults.push(`${testCase.name}: ${error.message}`);
      }
      model?.dispose();
    }
    assert.deepEqual(faults, []);
    assert.equal(memory().tensors, before);
  });
}
