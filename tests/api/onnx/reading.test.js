// The ways in which a file can hold its tensors, and reach the loader.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { FormatError, memory, tensor } from "../../support/lib.js";
import { listen } from "../../support/listen.js";
import {
  concat,
  encodeModel,
  floats,
  int,
  load,
  longs,
  message,
  node,
  valuesOf,
  variedModel,
} from "../../support/onnx.js";

const folder = mkdtempSync(join(tmpdir(), "smolder-onnx-"));
after(() => rmSync(folder, { recursive: true }));

const giving = (constants) => ({ nodes: [], constants, outputs: Object.keys(constants) });
const read = async (constant) => (await load(giving({ c: constant }))).forward({}).c;
const bytesOf = (array) => new Uint8Array(array.buffer);
const packed = (field, values) =>
  message(
    field,
    values.map((value) => int(1, value).subarray(1)),
  );
const ramp = (length) => Float32Array.from({ length }, (_, i) => i / 4);

test("raw data of each dtype, small, buffered and streamed", async () => {
  const classes = [Uint8Array, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array, Float32Array, Float64Array];
  for (const length of [0, 3, 100, 70_000]) {
    for (const Kind of [...classes, BigInt64Array, BigUint64Array]) {
      const data = Kind.from({ length }, (_, i) => (classes.includes(Kind) ? i - 2 : BigInt(i - 2)));
      assert.deepEqual((await read({ data })).data(), data);
    }
  }
  assert.deepEqual((await read({ data: Uint16Array.of(0x3c00, 0xc000), dtype: "float16" })).toArray(), [1, -2]);
  assert.deepEqual((await read({ data: Uint16Array.of(0x3f80, 0xc000), dtype: "bfloat16" })).toArray(), [1, -2]);
  assert.deepEqual((await read({ data: Uint8Array.of(0, 1, 7), dtype: "bool" })).data(), Uint8Array.of(0, 1, 1));
});

test("the typed fields, packed or not", async () => {
  const cases = [
    ["float32", [message(4, bytesOf(Float32Array.of(1.5))), message(4, bytesOf(Float32Array.of(-2)))], [1.5, -2]],
    ["float32", [1.5, -2].map((value) => concat([[(4 << 3) | 5], bytesOf(Float32Array.of(value))])), [1.5, -2]],
    ["float64", [message(10, bytesOf(Float64Array.of(0.1, 1e300)))], [0.1, 1e300]],
    ["int8", [packed(5, [-128, 127])], [-128, 127]],
    ["int32", [int(5, -(2 ** 31)), int(5, 7)], [-(2 ** 31), 7]],
    ["uint32", [packed(11, [2 ** 32 - 1, 0])], [2 ** 32 - 1, 0]],
    ["float16", [packed(5, [0x3c00, 0xc000])], [1, -2]],
    ["bool", [packed(5, [1, 0])], [1, 0]],
    ["int64", [packed(7, [2n ** 63n - 1n, -(2n ** 63n) + 1n])], [2n ** 63n - 1n, -(2n ** 63n) + 1n]],
    ["uint64", [packed(11, [2n ** 64n - 1n, 2n ** 53n + 1n])], [2n ** 64n - 1n, 2n ** 53n + 1n]],
    ["int4", [packed(5, [0x8f])], [-1, -8]],
  ];
  for (const [dtype, fields, want] of cases)
    assert.deepEqual([...(await read({ dtype, shape: [2], fields })).data()], want, dtype);
  const many = Array.from({ length: 40_000 }, (_, i) => i - 9);
  assert.deepEqual((await read({ dtype: "int32", shape: [40_000], fields: [packed(5, many)] })).toArray(), many);
  assert.deepEqual((await read({ shape: [40_000], fields: [message(4, bytesOf(ramp(40_000)))] })).data(), ramp(40_000));
});

test("data that comes before its shape", async () => {
  const fields = [message(9, bytesOf(ramp(40_000))), int(1, 200), int(1, 200)];
  const got = await read({ shape: [], fields });
  assert.deepEqual([got.shape, got.data()], [[200, 200], ramp(40_000)]);
});

test("integers of 4 and 2 bits are held one to a byte", async () => {
  const cases = { uint4: [1, 2, 8], int4: [1, 2, -8], uint2: [1, 0, 2, 0, 0, 2, 3], int2: [1, 0, -2, 0, 0, -2, -1] };
  for (const [dtype, want] of Object.entries(cases))
    assert.deepEqual((await read({ data: Uint8Array.of(0x21, 0xf8), shape: [want.length], dtype })).toArray(), want);
  const long = await read({ data: new Uint8Array(1_200_000).fill(0xf1), shape: [2_399_999], dtype: "int4" });
  assert.deepEqual([long.slice([-3, null]).toArray(), long.sum().item()], [[1, -1, 1], 1]);
});

test("sparse initializers, and each form of Constant", async () => {
  const sparse = (indices) => ({ values: floats([5, 6]), indices, shape: [2, 2] });
  const model = await load({
    constants: { a: sparse(longs([1, 2])), b: sparse(longs([0, 1, 1, 0], [2, 2])) },
    nodes: [
      node("c = Constant", { sparse_value: sparse(longs([1, 2])) }),
      node("d = Constant", { value: floats([1, 2]) }),
      node("e = Constant", { value_float: 0.5 }),
      node("f = Constant", { value_floats: [0.5, 1] }),
      node("g = Constant", { value_int: 2n ** 63n - 1n }),
      node("h = Constant", { value_ints: [-1, 2] }),
    ],
    outputs: [..."abcdefgh"],
  });
  const { g, h, ...others } = model.forward({});
  const dense = [
    [0, 5],
    [6, 0],
  ];
  assert.deepEqual(valuesOf(others), { a: dense, b: dense, c: dense, d: [1, 2], e: 0.5, f: [0.5, 1] });
  assert.deepEqual([g.shape, g.data(), h.data()], [[], BigInt64Array.of(2n ** 63n - 1n), BigInt64Array.of(-1n, 2n)]);
});

test("initializers that are also inputs need not be fed, and nodes may be in any order", async () => {
  const model = await load({
    inputs: { w: { shape: [1] }, x: { shape: [1] } },
    constants: { w: floats([2]) },
    nodes: [node("z = Neg y"), node("y = Mul x w")],
    outputs: ["z"],
  });
  assert.deepEqual(model.inputs, [{ name: "x", dtype: "float32", shape: [1] }]);
  assert.deepEqual(valuesOf(model.forward({ x: tensor([3]) })), { z: [-6] });
  assert.deepEqual(valuesOf(model.forward({ x: tensor([3]), w: tensor([5]) })), { z: [-15] });
});

test("they are constants in a file of IR version 3, or one that lists many", async () => {
  for (const [count, irVersion] of [
    [1, 3],
    [9, 10],
  ]) {
    const constants = Object.fromEntries(Array.from({ length: count }, (_, i) => [`w${i}`, floats([2])]));
    const bytes = encodeModel({ inputs: constants, constants, nodes: [node("y = Neg w0")], outputs: ["y"] });
    const model = await loadOnnx(concat([int(1, irVersion), bytes.subarray(2)]));
    assert.deepEqual([model.inputs, model.appliedPasses, model.forward({}).y.toArray()], [[], ["foldConstants"], [-2]]);
    assert.throws(() => model.forward({ w0: tensor([5]) }), /no input "w0"/);
  }
});

test("the pieces in which a file arrives do not matter", async () => {
  const bytes = encodeModel({
    ...variedModel,
    constants: { ...variedModel.constants, big: { data: ramp(20_000) } },
    outputs: ["y", "big"],
  });
  const feeds = { x: tensor([[1, 2, 3, 4]]), count: tensor(1, { dtype: "int32" }) };
  const want = valuesOf((await loadOnnx(bytes)).forward(feeds));
  for (const size of [7, 100, 4099]) {
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.slice(i * size, (i + 1) * size),
    );
    const stream = new ReadableStream({
      pull: (sink) => (pieces.length > 0 ? sink.enqueue(pieces.shift()) : sink.close()),
    });
    assert.deepEqual(valuesOf((await loadOnnx(new Response(stream))).forward(feeds)), want);
  }
});

const weights = bytesOf(ramp(300));
const external = (location) =>
  encodeModel(
    giving({
      late: { shape: [2], external: { location, offset: 1192, length: 8 } },
      early: { shape: [100], external: { location } },
      tied: { shape: [50, 2], external: { location, offset: 0, length: 400 } },
    }),
  );

function assertExternal(model) {
  const { late, early, tied } = model.forward({});
  assert.deepEqual(
    [late.toArray(), early.data(), tied.data(), tied.shape],
    [[74.5, 74.75], ramp(100), ramp(100), [50, 2]],
  );
}

test("external data is found beside a path, or is given", async () => {
  mkdirSync(join(folder, "data"));
  writeFileSync(join(folder, "data", "weights.bin"), weights);
  writeFileSync(join(folder, "model.onnx"), external("./data/weights.bin"));
  assertExternal(await loadOnnx(join(folder, "model.onnx")));
  assertExternal(await loadOnnx(external("w"), { externalData: { w: new Response(weights) } }));
  await assert.rejects(loadOnnx(external("w")), { name: "FormatError", message: /"w".*externalData/ });
});

test("external data is found beside a URL, with its headers and one count of progress", async () => {
  const files = { "/models/a.onnx": external("a.data"), "/models/a.data": weights };
  const origin = await listen(({ headers }, response, { pathname }) =>
    headers.authorization === "key" ? response.end(files[pathname]) : response.writeHead(401).end(),
  );
  const reports = [];
  const onProgress = (progress) => reports.push(progress);
  assertExternal(await loadOnnx(`${origin}/models/a.onnx`, { headers: { authorization: "key" }, onProgress }));
  const total = files["/models/a.onnx"].length + weights.length;
  assert.deepEqual(reports.at(-1), { loaded: total, total });
});

test("external data that is outside the folder, short or overlapping is refused", async () => {
  const inner = join(folder, "inner");
  mkdirSync(inner);
  writeFileSync(join(folder, "outside.bin"), weights);
  for (const location of ["../outside.bin", join(folder, "outside.bin"), "a/../../outside.bin", "..\\outside.bin"]) {
    writeFileSync(join(inner, "model.onnx"), external(location));
    await assert.rejects(loadOnnx(join(inner, "model.onnx")), {
      name: "FormatError",
      message: /outside this file's folder/,
    });
  }
  const before = memory().tensors;
  await assert.rejects(loadOnnx(external("w"), { externalData: { w: weights.subarray(4) } }), /truncated.*"late"/);
  const at = (offset, length = 8) => ({ shape: [2], external: { location: "w", offset, length } });
  const refused = (constants) => load(giving(constants), { externalData: { w: weights } });
  await assert.rejects(refused({ a: at(0), b: at(4) }), /"b" overlaps tensor "a"/);
  await assert.rejects(refused({ a: at(0, 12) }), /needs 8 bytes, but has 12/);
  await assert.rejects(refused({ a: at(-4) }), FormatError);
  assert.equal(memory().tensors, before);
});

test("a signal stops a load, and frees what it has read", async () => {
  const bytes = encodeModel(giving({ a: { data: ramp(400_000) }, b: { data: ramp(400_000) } }));
  const controller = new AbortController();
  const before = memory().bytes;
  const onProgress = ({ loaded }) => loaded > 2e6 && controller.abort();
  await assert.rejects(loadOnnx(bytes, { signal: controller.signal, onProgress }), { name: "AbortError" });
  assert.equal(memory().bytes, before);
});
