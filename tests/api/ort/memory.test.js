import assert from "node:assert/strict";
import { test } from "node:test";
import { features, memory } from "../../support/lib.js";
import { DECODER, ort, rowsOf, WIDTH } from "./support.js";

const ROW_BYTES = 4 * WIDTH;

test("an output stays in the heap until it is read or disposed of, and a release frees the rest", async () => {
  const before = memory();
  const session = await ort.InferenceSession.create(DECODER);
  const { tensors } = memory();
  const { present, doubled } = await session.run({ past: rowsOf(ort, 1, 1), rows: rowsOf(ort, 1, 2) });
  const next = await session.run({ past: present, rows: doubled }, ["present"]);
  assert.equal(memory().tensors, tensors + 3);
  assert.equal(doubled.data.at(-1), 4);
  present.dispose();
  assert.equal(memory().tensors, tensors + 1);
  assert.equal(next.present.data.at(-1), 4);
  await session.release();
  assert.deepEqual([memory().tensors, memory().bytes], [before.tensors, before.bytes]);
});

test("a look at the class of a cache's private field, as transformers.js takes, copies nothing", async () => {
  const session = await ort.InferenceSession.create(DECODER);
  const { present } = await session.run({ past: rowsOf(ort, 1, 1), rows: rowsOf(ort, 1, 2) }, ["present"]);
  const { tensors } = memory();
  assert.equal(typeof Float16Array !== "undefined" && present.cpuData instanceof Float16Array, false);
  assert.equal(memory().tensors, tensors);
  assert.equal(structuredClone(present).data?.[0] ?? present.cpuData[0], 1);
});

test("outputs that nobody reads or disposes of do not pile up, and the oldest can still be read", async () => {
  const session = await ort.InferenceSession.create(DECODER);
  const run = (value) => session.run({ past: rowsOf(ort, 127, 0), rows: rowsOf(ort, 1, value) });
  const first = await run(5);
  const count = 200;
  for (let i = 0; i < count; i++) await run(i);
  assert.ok(memory().bytes < (count * 2 * 128 * ROW_BYTES) / 2, `${memory().bytes} bytes are in the heap`);
  assert.equal(first.doubled.data.at(-1), 10);
});

test("the files of ONNX Runtime are not asked for, nor named to a library that would prefetch them", async (t) => {
  const fetched = t.mock.method(globalThis, "fetch", () => assert.fail("a fetch"));
  ort.env.wasm.wasmPaths = { wasm: "/ort.wasm", mjs: "/ort.mjs" };
  ort.env.wasm.wasmBinary = new Uint8Array(1);
  await ort.InferenceSession.create(DECODER);
  assert.deepEqual([fetched.mock.callCount(), ort.env.wasm.wasmPaths], [0, {}]);
  assert.equal(ort.env.wasm.numThreads, features().threads);
});
