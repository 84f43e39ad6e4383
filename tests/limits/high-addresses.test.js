// Addresses past 2 GiB are negative as 32-bit integers, in JavaScript and in careless C++.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import { failuresOf } from "../conformance/run.mjs";
import { calls } from "../support/calls.js";
import { assertClose, sample } from "../support/check.js";
import * as lib from "../support/lib.js";

// The first allocation of this process. Using it before each step keeps it in the heap, below all others.
const floor = lib.zeros([2 ** 29 + 2 ** 20]);

test("every conformance case passes above the 2 GiB line", () => {
  const failures = calls
    .filter(({ expect }) => expect !== undefined)
    .flatMap((entry) => {
      floor.slice(0).dispose();
      return failuresOf(lib, [entry]);
    });
  assert.deepEqual(failures.slice(0, 5), []);
  assert.ok(lib.memory().bytes > 2 ** 31);
});

test("so do large products, and saving and loading", async () => {
  const [x, weight] = [sample([70, 256], 1), sample([300, 256], 2).quantize({ dim: 0 })];
  const { tensors } = await loadSafetensors(saveSafetensors({ x, weight }));
  assertClose(tensors.x.linear(tensors.weight), x.linear(weight.dequantize()), 0.2);
  assert.ok(lib.memory().bytes > 2 ** 31);
});
