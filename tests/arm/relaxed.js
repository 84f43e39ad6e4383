// What engines.test.js runs on Arm, beside the quantized products.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { loadOnnx } from "smolder-tensor/onnx";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { failuresOf, findCaseFiles, readCases } from "../conformance/run.mjs";
import * as lib from "../support/lib.js";

/** These only move or make elements, or compare them. */
const WITHOUT_RELAXED = /(compare|indexing|layout)\.jsonl$/;

test("the engine is Arm's, with relaxed SIMD", () => {
  assert.deepEqual([process.arch, lib.features().relaxedSimd], ["arm64", true]);
});

for (const file of findCaseFiles([fileURLToPath(new URL("../conformance/cases", import.meta.url))])) {
  if (!WITHOUT_RELAXED.test(file)) test(file, () => assert.deepEqual(failuresOf(lib, readCases(file)).slice(0, 5), []));
}

test("a small ONNX model", async () => {
  const [x, weight] = [lib.randn([5, 64]), lib.randn([64, 24]).div(8)];
  const model = await loadOnnx(
    encodeModel({
      inputs: { x: { dtype: "float32", shape: ["rows", 64] } },
      constants: { weight: { dtype: "float32", shape: [64, 24], data: weight.data() } },
      nodes: [
        { op: "MatMul", inputs: ["x", "weight"], outputs: ["product"] },
        { op: "Tanh", inputs: ["product"], outputs: ["y"] },
      ],
      outputs: ["y"],
    }),
  );
  const columns = weight.transpose().toArray();
  const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
  const expected = lib.tensor(x.toArray().map((row) => columns.map((column) => Math.tanh(dot(row, column)))));
  assert.ok(model.forward({ x }).y.allClose(expected, { atol: 1e-5 }));
  assert.ok(model.quantize().forward({ x }).y.allClose(expected, { atol: 0.05 }));
});
