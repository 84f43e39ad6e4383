// Every model of the catalogue against native ONNX Runtime, at two shapes.
import "../support/lib.js";
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { faultsOf } from "./compare.js";
import { modelFolder } from "./folder.js";
import { CASES, MODELS } from "./models.js";

for (const entry of MODELS) {
  test(entry.name, async () => {
    const folder = modelFolder(entry.name);
    const model = await loadOnnx(join(folder, "model.onnx"));
    try {
      for (const name of CASES) assert.deepEqual(await faultsOf(model, entry, join(folder, name)), [], name);
    } finally {
      model.dispose();
    }
  });
}
