// Graphs that differ from a pattern in a node or two give the same results with the passes on and off, and those
// that are not valid get a typed error.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { distance } from "../catalogue/compare.js";
import { TensorError } from "../support/lib.js";
import { bytesOf, feedsOf } from "./cases.js";
import { generated } from "./python.js";

const COUNT = 4000;

async function outcomeOf(mutant, skipPasses) {
  try {
    return Object.values((await loadOnnx(bytesOf(mutant.model), { skipPasses })).forward(feedsOf(mutant)));
  } catch (error) {
    assert.ok(error instanceof TensorError, `${mutant.name}: ${error.stack}`);
    return error;
  }
}

test("the passes change no mutant's results", async () => {
  const faults = [];
  let compared = 0;
  for (const mutant of generated("mutant_cases.py", String(COUNT))) {
    const [plain, fused] = [await outcomeOf(mutant, true), await outcomeOf(mutant, false)];
    if (plain instanceof Error || !plain.every((output) => output.isFinite().all().item())) continue;
    compared++;
    const differs = (want, index) =>
      `${fused[index].dtype} ${fused[index].shape}` !== `${want.dtype} ${want.shape}` ||
      !(distance(fused[index], want) < (mutant.isQuantized ? 0.02 : 1e-4));
    if (fused instanceof Error) faults.push(`${mutant.name}: ${fused.message}`);
    else if (plain.some(differs)) faults.push(mutant.name);
  }
  assert.deepEqual(faults, []);
  assert.ok(compared > COUNT / 3, `only ${compared} mutants run`);
});
