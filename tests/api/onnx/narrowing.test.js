import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { encodeModel } from "../../../bench/peers/onnx-writer.js";
import { grad, memory, tensor } from "../../support/lib.js";

const [DEPTH, COLS] = [264, 250];

/** Small integers, whose sums are exact in any order. */
const integers = (length, step) => Float32Array.from({ length }, (_, i) => ((i * step) % 31) - 15);

const modelOf = (data, ...more) =>
  encodeModel({
    inputs: { x: { shape: ["rows", DEPTH] } },
    outputs: ["y", ...more.flatMap(({ outputs }) => outputs)],
    constants: { w: { data, shape: [DEPTH, COLS] } },
    nodes: [{ op: "MatMul", inputs: ["x", "w"], outputs: ["y"] }, ...more],
  });

test("weights that bfloat16 holds exactly take half the room, and change no result or gradient", async () => {
  const weights = integers(DEPTH * COLS, 7);
  const before = memory().bytes;
  const narrowed = await loadOnnx(modelOf(weights));
  assert.ok(narrowed.appliedPasses.includes("narrowWeights"));
  assert.ok(memory().bytes - before < 0.6 * weights.byteLength);
  const plain = await loadOnnx(modelOf(weights), { skipPasses: ["narrowWeights"] });
  for (const rows of [1, 3, 40]) {
    const x = tensor(integers(rows * DEPTH, 5), { shape: [rows, DEPTH] });
    const outcomeOf = (model) => [model.forward({ x }).y, grad((x) => model.forward({ x }).y.sum())(x)];
    assert.deepEqual(outcomeOf(narrowed), outcomeOf(plain));
  }
});

test("a weight stays float32 if one element needs it, or another kind of node reads it", async () => {
  const weights = integers(DEPTH * COLS, 7);
  const added = { op: "Add", inputs: ["w", "y"], outputs: ["z"] };
  for (const bytes of [modelOf(weights.with(-1, 257)), modelOf(weights, added)])
    assert.ok(!(await loadOnnx(bytes)).appliedPasses.includes("narrowWeights"));
});
