// Reading what the formats' own libraries write, and writing what they read. See tests/files/generate.py.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { loadGguf, loadNpy, loadNpz, loadSafetensors, saveNpy, saveNpz, saveSafetensors } from "smolder-tensor/io";
import { quantizedTensors, savedFiles } from "../../files/saved.js";
import {
  digest,
  expected,
  fixture,
  fixturePath,
  loaderOf,
  npyOf,
  safetensorsOf,
  summaries,
  trickle,
} from "../../files/support.js";
import { assertClose, sample, viewsOf } from "../../support/check.js";
import { ArgumentError, DTypeError, memory, tensor, zeros } from "../../support/lib.js";

const { loaded, saved } = expected();

for (const [name, want] of Object.entries(loaded)) {
  test(`${name} loads as in its own library, however it is cut into chunks`, async () => {
    const before = memory().tensors;
    assert.deepEqual(summaries(await loaderOf(name)(fixturePath(name))), want);
    for (const step of name.endsWith(".json") ? [] : [fixture(name).length < 3000 ? 1 : 13, 333]) {
      assert.deepEqual(summaries(await loaderOf(name)(trickle(fixture(name), step))), want, `in steps of ${step}`);
    }
    assert.equal(memory().tensors, before);
  });
}

test("we save the very bytes that the formats' libraries were shown to read", async () => {
  const digests = Object.entries(await savedFiles()).map(([name, bytes]) => [name, digest(bytes)]);
  assert.deepEqual(Object.fromEntries(digests), saved);
});

test("metadata keeps its types", async () => {
  assert.deepEqual((await loadSafetensors(fixture("all.safetensors"))).metadata, { format: "pt", note: "é" });
  assert.deepEqual((await loadSafetensors(fixturePath("sharded.index.json"))).metadata, { format: "pt" });
  const want = {
    "general.architecture": "test",
    ...{ uint8: 255, int8: -128, uint16: 65535, int16: -2, uint32: 2 ** 32 - 1, int32: -3 },
    ...{ uint64: 2n ** 64n - 1n, int64: -4, float32: 0.5, float64: 0.1, bool: true, string: "é" },
    strings: ["\ufeffa", "", "🙂"],
    ["__proto__"]: [[1, 2], [3]],
  };
  for (const name of ["all.gguf", "big-endian.gguf"]) assert.deepEqual((await loadGguf(fixture(name))).metadata, want);
});

test("older writers' files load: unaligned safetensors, and Python 2's .npy", async () => {
  const header = {
    b: { dtype: "F32", shape: [1], data_offsets: [1, 5] },
    a: { dtype: "U8", shape: [], data_offsets: [0, 1] },
  };
  // A header of 123 or 379 bytes makes the file begin with a brace.
  for (const length of [123, 379, 380]) {
    const { tensors } = await loadSafetensors(
      safetensorsOf(JSON.stringify(header).padEnd(length), [7, 0, 0, 0xc0, 0x3f]),
    );
    assert.deepEqual([tensors.a.item(), tensors.b.toArray()], [7, [1.5]]);
  }
  const old = await loadNpy(npyOf("{'shape': (1L, 2L), 'fortran_order': False, 'descr': '|u1'}\n", [3, 4]));
  assert.deepEqual(old.toArray(), [[3, 4]]);
});

test("any view of any dtype comes back from each format", async () => {
  const dtypes = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64".split(" ");
  const shapes = fc.array(fc.integer({ min: 0, max: 4 }), { maxLength: 4 });
  const property = fc.asyncProperty(shapes, fc.constantFrom(...dtypes), fc.string(), async (shape, dtype, name) => {
    const t = sample(shape, 1, { low: -3, high: 100, dtype });
    for (const view of viewsOf(t)) {
      const copies = [(await loadSafetensors(saveSafetensors({ [name]: view }))).tensors[name]];
      if (dtype !== "bfloat16")
        copies.push(await loadNpy(saveNpy(view)), (await loadNpz(saveNpz({ [name]: view })))[name]);
      for (const copy of copies) {
        assert.equal(copy.dtype, dtype);
        assertClose(copy, t);
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a quantized tensor comes back from safetensors bit for bit", async () => {
  const tensors = await quantizedTensors();
  tensors.scalar = tensor(3).quantize();
  tensors.empty = zeros([0, 4]).quantize({ dim: 0 });
  tensors.stepped = sample([5, 9], 1).quantize({ bits: 4 }).slice([1], [null, null, -2]);
  tensors["scalar.codes"] = tensor([1, 2]); // The name that a part would get.
  const file = saveSafetensors(tensors, { metadata: { note: "kept" } });
  const before = memory().tensors;
  const back = await loadSafetensors(file);
  assert.equal(memory().tensors - before, Object.keys(tensors).length);
  assert.deepEqual(back.metadata, { note: "kept" });
  assert.deepEqual(Object.keys(back.tensors).sort(), Object.keys(tensors).sort());
  for (const [name, t] of Object.entries(tensors)) {
    const copy = back.tensors[name];
    assert.deepEqual(
      [copy.dtype, copy.shape, copy.quantization, copy.data()],
      [t.dtype, t.shape, t.quantization, t.data()],
      name,
    );
    if (t.quantization)
      for (const part of ["intRepr", "scales", "zeroPoints"]) assertClose(copy[part](), t[part](), 0, name);
  }
});

test("a tensor with several names is stored once, and shares its storage again when it is loaded", async () => {
  for (const make of [(t) => t, (t) => t.transpose(), (t) => t.quantize({ bits: 4, blockSize: 32 })]) {
    const weight = make(sample([64, 128], 1));
    const tensors = { embedding: weight, "embedding.codes": weight.reshape(weight.shape), ["__proto__"]: weight };
    const file = saveSafetensors(tensors, { metadata: { head: "embedding" } });
    assert.ok(file.length < weight.nbytes + 1000);
    const before = memory().bytes;
    const back = await loadSafetensors(file);
    assert.ok(memory().bytes - before < 1.5 * weight.nbytes);
    assert.deepEqual(back.metadata, { head: "embedding" });
    assert.deepEqual(saveSafetensors(back.tensors, { metadata: back.metadata }), file);
    assert.deepEqual(
      summaries(back.tensors),
      summaries((await loadSafetensors(saveSafetensors(tensors, { deduplicate: false }))).tensors),
    );
    assert.ok(saveSafetensors(tensors, { deduplicate: false }).length > 3 * weight.nbytes);
  }
});

test("different views of one storage are not taken for ties", async () => {
  for (const square of [sample([8, 8], 1), sample([8, 8], 1).quantize({ bits: 4 })]) {
    const rows = { first: square.slice(0), second: square.slice(1), column: square.transpose().slice(0) };
    const views = {
      square,
      transposed: square.transpose(),
      flat: square.flatten(),
      top: square.slice([0, 4]),
      ...rows,
    };
    const { tensors } = await loadSafetensors(saveSafetensors(views));
    for (const [name, view] of Object.entries(views)) assert.deepEqual(tensors[name].toArray(), view.toArray(), name);
  }
});

test("weights of every GGUF type multiply as their values do", async () => {
  const { tensors } = await loadGguf(fixture("low-bits.gguf"));
  for (const [name, weight] of Object.entries(tensors)) {
    if (name === "extremes") continue;
    assert.equal(weight.dtype, /^(Q|TQ)/.test(name) ? "qint4" : "qint8");
    for (const rows of [1, 9]) {
      const x = sample([rows, weight.shape[1]], rows);
      const want = x.linear(weight.dequantize());
      assert.ok(x.linear(weight).sub(want).norm().item() < 0.02 * want.norm().item(), name);
    }
  }
});

test("an archive may be followed by padding", async () => {
  const padded = Buffer.concat([fixture("deflated-piped.npz"), Buffer.alloc(5000)]);
  for (const source of [padded, new Blob([padded]), trickle(padded, 77)])
    assert.deepEqual(summaries(await loadNpz(source)), loaded["deflated-piped.npz"]);
});

test("another writer may put a quantized tensor's parts in any order", async () => {
  const described = {
    version: 1,
    tensors: { w: { shape: [3], bits: 4, mode: "symmetric", parts: { codes: "c", scales: "s" } } },
  };
  const header = {
    __metadata__: { "smolder.quantized": JSON.stringify(described) },
    c: { dtype: "U8", shape: [2], data_offsets: [0, 2] },
    s: { dtype: "F32", shape: [], data_offsets: [2, 6] },
  };
  const { tensors } = await loadSafetensors(safetensorsOf(header, [0xf2, 0x07, 0, 0, 0xc0, 0x3f]));
  assert.deepEqual([Object.keys(tensors), tensors.w.toArray()], [["w"], [3, -1.5, 10.5]]);
});

test("savers refuse what their format cannot hold", () => {
  const t = tensor([1, 2]);
  const before = memory().tensors;
  for (const save of [saveSafetensors, saveNpz]) {
    for (const bad of [t, [t], new Map(), { a: [1, 2] }, null]) assert.throws(() => save(bad), ArgumentError);
    assert.throws(() => save({ t }, { level: 1 }), ArgumentError);
  }
  assert.throws(() => saveSafetensors({ t }, { metadata: { epoch: 3 } }), /values are strings/);
  assert.throws(() => saveSafetensors({ t }, { metadata: { "smolder.quantized": "" } }), /reserve/);
  assert.throws(() => saveSafetensors({ t }, { metadata: { "smolder.tied": "" } }), /reserve/);
  assert.throws(() => saveSafetensors({ __metadata__: t }), /reserve/);
  assert.throws(() => saveSafetensors({ "\ud800": t }), ArgumentError);
  assert.throws(() => saveNpz({ "a\0": t }), ArgumentError);
  assert.equal(memory().tensors, before);
  assert.throws(() => saveNpy(t.cast("bfloat16")), DTypeError);
  assert.throws(() => saveNpz({ a: t.quantize() }), DTypeError);
});
