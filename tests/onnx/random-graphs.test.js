// Seeded random graphs give native ONNX Runtime's outputs, with our passes and without them.
// SMOLDER_TEST_SEED picks other graphs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { memory, ShapeError } from "../support/lib.js";
import { assertGivesOutputs, bytesOf } from "./cases.js";
import { generated } from "./python.js";

const COUNT = 3000;
const cases = generated("random_graphs.py", process.env.SMOLDER_TEST_SEED ?? "0", String(COUNT));

test("ONNX Runtime runs nearly all of the graphs, which hold most operators", () => {
  assert.ok(cases.length > 0.98 * COUNT);
  assert.ok(cases.filter(({ again }) => again).length > COUNT / 5);
  assert.ok(new Set(cases.flatMap(({ kinds }) => kinds)).size > 150);
});

for (const skipPasses of [true, []]) {
  test(`random graphs, ${skipPasses === true ? "as they are" : "optimized"}`, async () => {
    const before = memory().tensors;
    const faults = [];
    const refusals = [];
    for (const testCase of cases) {
      let model;
      let isSecondShape = false;
      try {
        model = await loadOnnx(bytesOf(testCase.model), { skipPasses });
        // Later runs use what the first has kept, or where the shapes differ, must not.
        for (let run = 0; run < 2; run++) assertGivesOutputs(model, testCase);
        isSecondShape = true;
        if (testCase.again) assertGivesOutputs(model, testCase.again);
      } catch (error) {
        (isSecondShape && error instanceof ShapeError ? refusals : faults).push(`${testCase.name}: ${error.message}`);
      }
      model?.dispose();
    }
    assert.deepEqual(faults, []);
    // A second shape may break the specification in a way that ONNX Runtime lets pass, as an empty part of a Concat can.
    assert.ok(refusals.length < COUNT / 200, refusals.join("\n"));
    assert.equal(memory().tensors, before);
  });
}
