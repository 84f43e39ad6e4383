// Each program runs on ONNX Runtime Web and here, and must give the same value, or fail on both.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { DECODER, encodeModel, oracle, ort, plain, rowsOf, WIDTH } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "smolder-ort-"));
after(() => rmSync(folder, { recursive: true }));

function saved(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

const agree = (name, program) => test(name, async () => assert.deepEqual(await program(ort), await program(oracle)));

const bothFail = (name, message, program) =>
  test(`refused: ${name}`, async () => {
    await assert.rejects(program(oracle));
    await assert.rejects(program(ort), message);
  });

const scaling = (weight) =>
  encodeModel({
    inputs: { x: { shape: ["batch", 2] } },
    outputs: { y: { shape: ["batch", 2] }, z: { dtype: "int64", shape: ["batch", 1] } },
    constants: { weight },
    nodes: [
      { op: "Mul", inputs: ["x", "weight"], outputs: ["y"] },
      { op: "ArgMax", inputs: ["y"], outputs: ["z"], attrs: { axis: 1 } },
    ],
  });

const WEIGHT = Float32Array.of(3, -2);
const MODEL = scaling({ data: WEIGHT });
const feedsOf = ({ Tensor }) => ({ x: new Tensor("float32", [1, 2, -3, -4], [2, 2]) });
const allPlain = (outputs) => Object.entries(outputs).map(([name, tensor]) => [name, plain(tensor)]);

async function runWith(runtime, createArguments, ...runArguments) {
  const session = await runtime.InferenceSession.create(...createArguments);
  return allPlain(await session.run(feedsOf(runtime), ...runArguments));
}

test("it exports all that ONNX Runtime Web does, by name and by default", () => {
  const names = Object.keys(oracle).filter((name) => name !== "default");
  assert.ok(names.includes("InferenceSession"));
  for (const name of names) assert.ok(ort[name] && ort.default[name] === ort[name], name);
});

const padded = new Uint8Array([9, 9, 9, ...MODEL, 9]);
const UNUSED_OPTIONS = {
  graphOptimizationLevel: "disabled",
  executionMode: "parallel",
  enableCpuMemArena: false,
  enableMemPattern: false,
  interOpNumThreads: 1,
  logSeverityLevel: 4,
  logId: "test",
  preferredOutputLocation: "cpu",
  extra: { session: { disable_prepacking: "1" } },
};

for (const [name, args] of Object.entries({
  "a path": [saved("model.onnx", MODEL)],
  "a view": [padded.subarray(3, -1)],
  "a buffer": [MODEL.slice().buffer, {}],
  "part of a buffer": [padded.buffer, 3, MODEL.length, {}],
  "options that do not matter": [MODEL, UNUSED_OPTIONS],
  "the cpu provider": [MODEL, { executionProviders: [{ name: "cpu" }] }],
}))
  agree(`create from ${name}`, (runtime) => runWith(runtime, args));

test("a GPU provider is dropped if there is another, and fails if there is none", async (t) => {
  t.mock.method(console, "warn", () => {});
  const providers = (...executionProviders) => runWith(ort, [MODEL, { executionProviders }]);
  assert.deepEqual(await providers("webgpu", "wasm"), await runWith(oracle, [MODEL]));
  for (const name of ["webgpu", "webgl", "webnn", "cuda"])
    await assert.rejects(providers(name), /no available backend found/);
});

const weightBytes = new Uint8Array(WEIGHT.buffer);
const weightPath = saved("weights.bin", weightBytes);
for (const [name, data] of Object.entries({
  bytes: weightBytes,
  "a buffer": WEIGHT.buffer,
  "a Blob": new Blob([WEIGHT]),
  "a path": weightPath,
})) {
  const model = scaling({ dtype: "float32", shape: [2], external: { location: "./w.bin" } });
  agree(`external data from ${name}`, (runtime) =>
    runWith(runtime, [model, { externalData: [{ path: "w.bin", data }] }]),
  );
}

agree("fetches by name", (runtime) => runWith(runtime, [MODEL], ["z"], { tag: "tag" }));
agree("fetches in an object", (runtime) => runWith(runtime, [MODEL], { y: null }));
agree("options of a run", (runtime) => runWith(runtime, [MODEL], { logSeverityLevel: 4, terminate: false }));

for (const freeDimensionOverrides of [undefined, { batch: 2, absent: 7 }]) {
  agree(`names and metadata, with the overrides ${JSON.stringify(freeDimensionOverrides)}`, async (runtime) => {
    const session = await runtime.InferenceSession.create(MODEL, { freeDimensionOverrides });
    const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
    return [inputNames, outputNames, inputMetadata, outputMetadata, allPlain(await session.run(feedsOf(runtime)))];
  });
}

agree("metadata of a sequence, an unnamed dim and a missing rank", async ({ InferenceSession }) => {
  const inputs = { a: { sequence: { shape: [1] } }, b: { shape: [-1, 3] }, c: { dtype: "int32" } };
  const nodes = [{ op: "Identity", inputs: ["b"], outputs: ["y"] }];
  return (await InferenceSession.create(encodeModel({ inputs, outputs: { y: {} }, nodes }))).inputMetadata;
});

agree("a scalar input takes one element of any rank", async ({ InferenceSession, Tensor }) => {
  const nodes = [{ op: "Mul", inputs: ["x", "factor"], outputs: ["y"] }];
  const model = encodeModel({ inputs: { x: {}, factor: { shape: [] } }, outputs: { y: {} }, nodes });
  const feeds = { x: new Tensor("float32", [1, 2]), factor: new Tensor("float32", [3]) };
  return allPlain(await (await InferenceSession.create(model)).run(feeds));
});

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};
for (const [dtype, Kind] of Object.entries(ARRAYS)) {
  agree(`${dtype} goes in and comes out, at any size`, async ({ InferenceSession, Tensor }) => {
    const nodes = [{ op: "Transpose", inputs: ["x"], outputs: ["y"] }];
    const session = await InferenceSession.create(
      encodeModel({ inputs: { x: { dtype } }, outputs: { y: { dtype } }, nodes }),
    );
    const element = (_, i) => (dtype === "bool" ? i % 2 : dtype.endsWith("int64") ? BigInt(i) << 40n : i);
    const outputs = [];
    for (const dims of [[], [0, 3], [2, 3], [70, 90]]) {
      const data = Kind.from({ length: 1 + dims.reduce((a, b) => a * b, 1) }, element).subarray(1);
      outputs.push(plain((await session.run({ x: new Tensor(dtype, data, dims) })).y));
    }
    return outputs;
  });
}

/** What a caller may do to an output before it feeds it back. */
const USES = {
  nothing() {},
  "a read": (tensor) => tensor.data[0],
  "a write": (tensor) => tensor.data.fill(7, 3, 9),
  "a write through getData": async (tensor) => (await tensor.getData()).fill(7, 3, 9),
  "a write through a reshape": (tensor) => tensor.reshape([tensor.size]).data.fill(7, 3, 9),
};
for (const [name, use] of Object.entries(USES)) {
  for (const fed of ["present", "doubled"]) {
    agree(`${fed} is fed back twice after ${name}`, async (runtime) => {
      const session = await runtime.InferenceSession.create(DECODER);
      const step = (past, value) => session.run({ past, rows: rowsOf(runtime, 1, value) });
      const first = await step((await step(rowsOf(runtime, 0, 0), 1)).present, 2);
      const earlier = await step(first[fed], 3);
      await use(first[fed]);
      const later = await step(first[fed], 4);
      await use(later[fed]);
      await session.release();
      return [first, earlier, later].map(allPlain);
    });
  }
}

agree("a feed may change, or be disposed of, after its run", async (runtime) => {
  const session = await runtime.InferenceSession.create(DECODER);
  const [past, rows] = [rowsOf(runtime, 0, 0), rowsOf(runtime, 2, 1)];
  const first = await session.run({ past, rows });
  rows.data.fill(5);
  const second = await session.run({ past: first.present, rows });
  first.present.dispose();
  assert.throws(() => first.present.data, /disposed/);
  return [first.present.location, plain(first.doubled), allPlain(second)];
});

agree("an unread output survives postMessage and JSON, and has its private field", async (runtime) => {
  const session = await runtime.InferenceSession.create(DECODER);
  const output = async () => (await session.run({ past: rowsOf(runtime, 1, 1), rows: rowsOf(runtime, 1, 2) })).doubled;
  return [structuredClone(await output()), JSON.parse(JSON.stringify(await output())), (await output()).cpuData];
});

agree("an unread output whose dims were changed is fed with those", async (runtime) => {
  const nodes = [{ op: "Neg", inputs: ["x"], outputs: ["y"] }];
  const session = await runtime.InferenceSession.create(encodeModel({ inputs: { x: {} }, outputs: { y: {} }, nodes }));
  const { y } = await session.run({ x: rowsOf(runtime, 2, 1) });
  y.dims = [WIDTH, 1, 2];
  return allPlain(await session.run({ x: y }));
});

const running = (feedsFor, options, runOptions) => async (runtime) =>
  (await runtime.InferenceSession.create(MODEL, options)).run(feedsFor(runtime), runOptions);
const withX = (...args) => running(({ Tensor }) => ({ x: new Tensor(...args) }));

bothFail(
  "a missing feed",
  /'x' is missing/,
  running(() => ({})),
);
bothFail(
  "an unknown feed",
  /no input "other"/,
  running((runtime) => ({ ...feedsOf(runtime), other: feedsOf(runtime).x })),
);
bothFail(
  "an array as a feed",
  /^ArgumentError: run: the input "x" must be a Tensor/,
  running(() => ({ x: WEIGHT })),
);
bothFail(
  "null as a feed",
  /^ArgumentError/,
  running(() => ({ x: null })),
);
bothFail("a wrong type", /^DTypeError: run: the input "x" must be float32/, withX("float64", [1, 2], [1, 2]));
bothFail("strings", /^DTypeError.*string/, withX("string", ["a", "b"], [1, 2]));
bothFail("a wrong shape", /^ShapeError.*\[batch, 2\].*\[1, 3\]/, withX("float32", [1, 2, 3], [1, 3]));
bothFail("another size than the override", /\[3, 2\]/, running(feedsOf, { freeDimensionOverrides: { batch: 3 } }));
bothFail("a negative override", /non-negative/, running(feedsOf, { freeDimensionOverrides: { batch: -1 } }));
bothFail("a run that is told to terminate", /terminate/, running(feedsOf, {}, { terminate: true }));
bothFail("an unknown fetch", /invalid output name/, running(feedsOf, {}, ["other"]));
bothFail("a file that is no model", /^FormatError/, ({ InferenceSession }) => InferenceSession.create(weightPath));
bothFail("a run after release", /^DisposedError: run: the session was released/, async (runtime) => {
  const session = await runtime.InferenceSession.create(MODEL);
  await session.release();
  return session.run(feedsOf(runtime));
});

test("tensors of another copy of onnxruntime-common serve as feeds and as fetches", async () => {
  const session = await ort.InferenceSession.create(MODEL);
  const y = new oracle.Tensor(new Float32Array(4), [2, 2]);
  const outputs = await session.run(feedsOf(oracle), { y });
  assert.deepEqual([Object.keys(outputs), outputs.y === y, [...y.data]], [["y"], true, [3, -4, -9, 8]]);
  await assert.rejects(session.run(feedsOf(oracle), { y: y.reshape([4]) }), /^ShapeError.*\[2, 2\].*\[4\]/);
  for (const other of [null, 1, {}, WEIGHT]) assert.equal(other instanceof ort.Tensor, false);
});
