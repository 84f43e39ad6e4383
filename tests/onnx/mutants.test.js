// Graphs that differ from a pattern in a node or two give the same results with the passes on and off, and those
// that are not valid get a typed error.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { distance } from "../catalogue/compare.js";
import { TensorError } from "../support/lib.js";
import { bytesOf, feedsOf } from "./cases.js";
import { generated } from "./python.js";

const COUNT = 3000;

async function outcomeOf(mutant, skipPasses, factor = 1) {
  const feeds = feedsOf(mutant);
  for (const name in feeds) if (feeds[name].dtype === "float32") feeds[name] = feeds[name].mul(factor);
  try {
    return Object.values((await loadOnnx(bytesOf(mutant.model), { skipPasses })).forward(feeds));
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
    // A mutant may divide by nearly 0, and then the last digits of its feeds change its result as much as a pass may.
    const nudged = await outcomeOf(mutant, true, 1 - 1e-6);
    const differs = (want, index) =>
      `${fused[index].dtype} ${fused[index].shape}` !== `${want.dtype} ${want.shape}` ||
      !(distance(fused[index], want) < (mutant.isQuantized ? 0.02 : 1e-4) + distance(nudged[index], want));
    if (fused instanceof Error) faults.push(`${mutant.name}: ${fused.message}`);
    else if (plain.some(differs)) faults.push(mutant.name);
  }
  assert.deepEqual(faults, []);
  assert.ok(compared > COUNT / 3, `only ${compared} mutants run`);
});
