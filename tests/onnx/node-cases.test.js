// Every node test of the onnx package passes at its own tolerances, or is refused at load.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { FormatError, manualSeed } from "../support/lib.js";
import { assertAllClose, assertGivesOutputs, bytesOf, valuesOf } from "./cases.js";
import { generated } from "./python.js";

/** What a refusal may say, and how many tests are refused for that reason. */
const REFUSALS = [
  [/floats of (8 bits or fewer|under 16 bits)/, 96],
  [/holds strings|StringConcat|StringNormalizer|StringSplit|RegexFullMatch/, 22],
  [/ai\.onnx\.ml\./, 8],
  [/ai\.onnx\.preview\.training\./, 7],
  [/ai\.onnx\.preview\.FlexAttention/, 11],
  [/ImageDecoder/, 9],
  [/DequantizePacked/, 5],
];

/** Tests whose expected values no correct runtime need give. They are checked thus, and do not count as passed. */
const UNMATCHABLE = [
  // These record one draw from a generator that the model does not name.
  [/^test_bernoulli/, (got) => assert.deepEqual(new Set(got.data()), new Set([0, 1]))],
  // These expect NumPy's rounding error, 1.9e-7, to within 1e-7, where the exact answer is 0.
  [
    /^test_dft_inverse(_opset19)?$/,
    (got, want, ...rest) => {
      const exact = valuesOf(want).map((value) => (Math.abs(value) < 1e-6 ? 0 : value));
      assertAllClose(got, { ...want, data: Buffer.from(exact.buffer).toString("base64") }, ...rest);
    },
  ],
];

test("the node tests of onnx 1.24", async (context) => {
  const cases = generated("node_cases.py");
  const refused = REFUSALS.map(() => 0);
  const passed = [];
  const faults = [];
  for (const testCase of cases) {
    let model;
    manualSeed(1);
    try {
      model = await loadOnnx(bytesOf(testCase.model));
      const [, check] = UNMATCHABLE.find(([pattern]) => pattern.test(testCase.name)) ?? [];
      assertGivesOutputs(model, testCase, check);
      if (!check) passed.push(testCase);
    } catch (error) {
      const reason = REFUSALS.findIndex(([pattern]) => pattern.test(error.message));
      if (!model && error instanceof FormatError && reason >= 0) refused[reason]++;
      else faults.push(`${testCase.name}: ${error.message}`);
    }
    model?.dispose();
  }
  const plainOf = (list) => list.filter(({ isPlain }) => isPlain).length;
  context.diagnostic(
    `${passed.length} of ${cases.length} pass; of plain tensors, ${plainOf(passed)} of ${plainOf(cases)}`,
  );
  assert.deepEqual(faults, []);
  assert.deepEqual(
    REFUSALS.map(([pattern], reason) => [pattern, refused[reason]]),
    REFUSALS,
  );
  assert.ok(plainOf(passed) >= 1700);
});
