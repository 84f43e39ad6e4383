import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import * as nn from "smolder-tensor/nn";
import { assertClose, property, sample } from "../../support/check.js";
import { ArgumentError, full } from "../../support/lib.js";

const schemesOf = (model) =>
  Object.values(model.stateDict())
    .filter(({ rank }) => rank > 1)
    .map(({ dtype, quantization }) =>
      quantization ? `${dtype} ${quantization.dim} ${quantization.blockSize ?? "-"}` : dtype,
    );

function languageModel() {
  const model = new nn.Sequential(
    new nn.Embedding(50, 64),
    new nn.Linear(64, 64),
    new nn.Linear(64, 64),
    new nn.Linear(64, 50),
  );
  model[3].weight = model[0].weight;
  return model;
}

test("4 bits come in blocks along the inputs, and spare embeddings, what is tied to them, and thin filters", () => {
  assert.deepEqual(schemesOf(languageModel().quantize({ bits: 4 })), [
    "qint8 1 32",
    "qint4 1 32",
    "qint4 1 32",
    "qint8 1 32",
  ]);
  const filters = [
    new nn.Conv2d(3, 32, 3),
    new nn.Conv2d(32, 32, 3, { groups: 32 }),
    new nn.Conv2d(32, 8, 3),
    new nn.ConvTranspose2d(32, 8, 3),
  ];
  assert.deepEqual(schemesOf(new nn.Sequential(...filters).quantize({ bits: 4 })), [
    "qint8 0 -",
    "qint8 0 -",
    "qint4 1 32",
    "qint4 0 32",
  ]);
});

test("with 4 bits, a large weight costs only its own block its digits", () => {
  const layer = new nn.Linear(256, 4, { bias: false });
  const weight = sample([4, 256], 1).sliceAssign(100, null, 0);
  layer.loadStateDict({ weight });
  assertClose(layer.quantize({ bits: 4 }).weight.slice(null, [32]), weight.slice(null, [32]), 1 / 14);
});

test("the first override that matches any of a weight's names is its own, over the other options", () => {
  const overrides = [
    { match: /^3\./, bits: 4 },
    { match: (name, { rank }) => name.startsWith("1.") && rank === 2, skip: true },
    { match: /./g, bits: 8 },
  ];
  assert.deepEqual(schemesOf(languageModel().quantize({ bits: 4, blockSize: 16, overrides })), [
    "qint4 1 16",
    "float32",
    "qint8 1 16",
    "qint4 1 16",
  ]);
});

test("a second call takes effect, unless it would only add bits", () => {
  const model = languageModel().quantize().quantize({ bits: 4 });
  assert.deepEqual(schemesOf(model).slice(0, 2), ["qint8 1 32", "qint4 1 32"]);
  assert.equal(model.quantize({ bits: 4, blockSize: 64 })[1].weight.quantization.blockSize, 64);
  assert.throws(() => model.quantize(), /1.weight has 4 bits.*assign: true/);
});

test("a call that is refused changes nothing", () => {
  const model = languageModel();
  model[2].weight = full([64, 64], NaN);
  for (const settings of [
    {},
    { bits: 3 },
    { overrides: {} },
    { overrides: [{ bits: 4 }] },
    { overrides: [{ match: /1/, bit: 4 }] },
  ])
    assert.throws(() => model.quantize(settings), ArgumentError);
  assert.deepEqual(schemesOf(model), Array(4).fill("float32"));
});

test("no weight grows", () => {
  const size = fc.constantFrom(1, 2, 3, 16, 33);
  const settings = fc.record({
    bits: fc.constantFrom(4, 8),
    mode: fc.constantFrom("symmetric", "affine"),
    blockSize: fc.constantFrom(undefined, 1, 2, 32),
  });
  property(
    [size, size, fc.nat(2), fc.constantFrom("float32", "float16"), settings],
    (inputs, outputs, kind, dtype, chosen) => {
      const layer = [
        new nn.Linear(inputs, outputs),
        new nn.Embedding(outputs, inputs),
        new nn.Conv1d(inputs, outputs, 3),
      ][kind].cast(dtype);
      const before = layer.weight.nbytes;
      assert.ok(layer.quantize(chosen).weight.nbytes <= before);
    },
  );
});

test("floats that are loaded into a quantized module are quantized as its weights are", () => {
  const floats = languageModel();
  const settings = { bits: 4, mode: "affine" };
  const model = languageModel().quantize(settings);
  model.loadStateDict(floats.stateDict());
  const state = floats.stateDict();
  assert.deepEqual(schemesOf(model), schemesOf(floats.quantize(settings)));
  assertClose(model[1].weight, floats[1].weight);
  model.loadStateDict(state, { assign: true });
  assert.deepEqual(schemesOf(model), Array(4).fill("float32"));
});
