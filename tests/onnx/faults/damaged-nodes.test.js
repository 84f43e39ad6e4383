// A node with bad attributes or inputs gives an answer or a typed error, and leaks nothing.
// SMOLDER_TEST_SEED picks other faults.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generated } from "../python.js";

// A result of gigabytes is then refused at once. AddressSanitizer itself needs more than a gigabyte.
if (!process.env.SMOLDER_TEST_WASM?.includes("checked")) process.env.SMOLDER_TEST_MAX_MEMORY = String(2 ** 27);
const { memory, scope, TensorError } = await import("../../support/lib.js");
const { bytesOf, feedsOf } = await import("../cases.js");
const { loadOnnx } = await import("smolder-tensor/onnx");

test("the node tests, damaged", async () => {
  const before = memory().tensors;
  const faults = [];
  let answered = 0;
  const cases = generated("damaged_nodes.py", process.env.SMOLDER_TEST_SEED ?? "0", "10000");
  for (const testCase of cases) {
    let model;
    try {
      model = await loadOnnx(bytesOf(testCase.model));
      scope(() => {
        for (const output of Object.values(model.forward(feedsOf(testCase)))) if (output?.size < 1e6) output.data();
      });
      answered++;
    } catch (error) {
      if (!(error instanceof TensorError)) faults.push(`${testCase.name}: ${error.stack}`);
    }
    model?.dispose();
  }
  assert.deepEqual(faults, []);
  assert.equal(memory().tensors, before);
  assert.ok(answered > cases.length / 5, "too few faults get past the first checks");
});
