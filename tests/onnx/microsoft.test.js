// The com.microsoft and quantized operators, against native ONNX Runtime.
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { bytesOf, generatedCases } from "./cases.js";
import { assertMatches } from "./sketches.js";

for (const testCase of generatedCases("microsoft_cases.py")) {
  test(testCase.name, async () => {
    for (const skipPasses of [false, true])
      assertMatches(await loadOnnx(bytesOf(testCase.model), { skipPasses }), testCase);
  });
}
