// Damaged and senseless ONNX models get a typed error, or run. None traps, and none leaks.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { seeded } from "../support/check.js";
import { FormatError, OutOfMemoryError, ones, scope, TensorError } from "../support/lib.js";
import { bools, encodeModel, floats, longs, node, valuesOf, variedModel } from "../support/onnx.js";
import { allocatedBytes, core } from "./core.js";

const feedOf = ({ dtype, shape = [2, 3] }) =>
  ones(
    shape.map((size) => (size < 8 ? size : 2)),
    { dtype },
  );

/** Loads and runs a model, and gives its outputs' values or its error. */
async function attempt(bytes, settings) {
  let model;
  try {
    model = await loadOnnx(bytes, settings);
    return scope(() =>
      valuesOf(model.forward(Object.fromEntries(model.inputs.map((input) => [input.name, feedOf(input)])))),
    );
  } catch (error) {
    if (!(error instanceof TensorError)) throw error;
    return error;
  } finally {
    model?.dispose();
  }
}

const whole = encodeModel(variedModel);
await attempt(whole);
let before = allocatedBytes();

test("a file with bytes changed, added or taken out", async () => {
  let runs = 0;
  for (let seed = 0; seed < 2500; seed++) {
    const random = seeded(seed);
    const below = (count) => Math.floor(random() * count);
    const bytes = [...whole];
    for (let edits = 1 + below(2); edits > 0; edits--) {
      const place = below(bytes.length);
      const byte = [below(256), bytes[place] ^ (1 << below(8)), bytes[below(bytes.length)], 0, 1, 0xff][below(6)];
      if (random() < 0.9) bytes[place] = byte;
      else bytes.splice(place, below(3), ...Array(below(12)).fill(byte));
    }
    const outcome = await attempt(Uint8Array.from(bytes), { trainable: seed % 4 === 0 }).catch((cause) => {
      throw new Error(`seed ${seed}`, { cause });
    });
    if (!(outcome instanceof Error)) runs++;
    assert.equal(allocatedBytes(), before, `seed ${seed}`);
  }
  assert.ok(runs > 300, `only ${runs} of the files ran`);
});

test("every operator, with inputs and outputs that are missing or of the wrong kind", async () => {
  const page = readFileSync(new URL("../../docs/onnx-operators.md", import.meta.url), "utf8");
  const opTypes = [...page.matchAll(/^\| `([\w.]+)` +\| \d/gm)].map(([, name]) => name);
  assert.ok(opTypes.length > 150);
  const constants = {
    matrix: floats([1, -2, 3, 4, 5, 6], [2, 3]),
    filter: floats([1, 2, 3, 4], [2, 2, 1, 1]),
    half: floats([0.5], []),
    empty: floats([], [0, 3]),
    pair: longs([1, -1]),
    two: longs([2], []),
    yes: bools([1], []),
    bytes: { data: Uint8Array.of(1, 2, 3, 4, 5, 6), shape: [3, 2] },
  };
  const inputs = {
    x: { shape: [2, 3] },
    image: { shape: ["n", 2, 3, 3] },
    unknown: {},
    ids: { dtype: "int64", shape: [2] },
  };
  const names = [...Object.keys(constants), ...Object.keys(inputs), "x", "image", "list", "-"];
  for (const [index, opType] of opTypes.entries()) {
    const random = seeded(index);
    const pick = (choices) => choices[Math.floor(random() * choices.length)];
    const attrs = {};
    for (let trial = 0; trial < 12; trial++) {
      const given = Array.from({ length: pick([0, 1, 1, 2, 2, 3, 3, 4, 5, 8]) }, () => pick(names));
      const outputs = pick([["y"], ["y"], ["y"], ["", "y"], ["z", "y"], ["z", "", "w", "y"]]);
      const nodes = [
        node("list = SplitToSequence x"),
        { ...node(["y =", opType, ...given].join(" "), attrs), outputs },
      ];
      const bytes = encodeModel({ inputs, constants, nodes, outputs: ["y"], opset: pick([11, 13, 18, 29, 29]) });
      const note = `${opType}(${given}) -> ${outputs}, ${JSON.stringify(attrs)}`;
      const outcome = await attempt(bytes).catch((cause) => {
        throw new Error(note, { cause });
      });
      const missing = outcome instanceof FormatError && /the attribute (\w+) is missing/.exec(outcome.message)?.[1];
      if (missing) attrs[missing] = pick([1, 2, -1, [1, 1]]);
      // The plan of a Fourier transform is kept, but only once.
      if (allocatedBytes() === before) continue;
      before = allocatedBytes();
      await attempt(bytes);
      assert.equal(allocatedBytes(), before, note);
    }
  }
});

test("each allocation of a load and a run may fail", async () => {
  const want = await attempt(whole);
  for (let count = 0, hasFailed = true; hasFailed; count++) {
    core.failAllocationAfter(count);
    const outcome = await attempt(whole);
    hasFailed = core.failAllocationAfter(-1) < 0;
    if (outcome instanceof Error) assert.ok(hasFailed && outcome instanceof OutOfMemoryError, outcome.stack);
    else assert.deepEqual(outcome, want);
    assert.equal(allocatedBytes(), before, `allocation ${count}`);
  }
});
