// The com.microsoft and quantized operators, against native ONNX Runtime.
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { bytesOf } from "./cases.js";
import { generated } from "./python.js";
import { assertMatches } from "./sketches.js";

for (const testCase of generated("microsoft_cases.py")) {
  test(testCase.name, async () => {
    for (const skipPasses of [false, true])
      assertMatches(await loadOnnx(bytesOf(testCase.model), { skipPasses }), testCase);
  });
}
