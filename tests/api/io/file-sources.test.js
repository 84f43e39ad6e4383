// Where files come from, and what a load costs.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { loadNpy, loadNpz, loadSafetensors, saveNpy, saveNpz, saveSafetensors } from "smolder-tensor/io";
import {
  assertRefused,
  expected,
  fixture,
  fixturePath,
  LOADERS,
  loaderOf,
  safetensorsOf,
  summaries,
  trickle,
} from "../../files/support.js";
import { ArgumentError, arange, memory } from "../../support/lib.js";

const bytes = fixture("all.safetensors");
const { loaded } = expected();

const folder = mkdtempSync(join(tmpdir(), "smolder-"));
const server = createServer((request, response) => {
  const name = decodeURIComponent(request.url.slice(1).split("?")[0]);
  const begin = (then) =>
    response.writeHead(200, { "content-length": bytes.length }).write(bytes.subarray(0, -100), then);
  if (name in loaded) response.end(fixture(name));
  else if (name === "gzip") response.setHeader("content-encoding", "gzip").end(gzipSync(bytes));
  else if (name === "stall") begin();
  else if (name === "drop") begin(() => response.socket.end());
  else response.writeHead(404).end("<html>");
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;
after(() => {
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

test("every kind of source gives the same tensors, and its progress rises to its size", async () => {
  const shifted = Buffer.concat([Buffer.of(1), bytes, Buffer.of(2)]);
  const sources = [
    bytes.buffer,
    shifted.subarray(1, -1),
    new DataView(bytes.buffer),
    new Blob([bytes]),
    new File([bytes], "model.safetensors"),
    new Response(bytes),
    trickle(bytes, 100),
    fixturePath("all.safetensors"),
    pathToFileURL(fixturePath("all.safetensors")),
    `data:;base64,${Buffer.from(bytes).toString("base64")}`,
    `${url}/all.safetensors`,
    new URL("/gzip", url),
    await fetch(`${url}/gzip`),
  ];
  for (const source of sources) {
    const steps = [];
    const tensors = await LOADERS.safetensors(source, { onProgress: (step) => steps.push(step) });
    assert.deepEqual(summaries(tensors), loaded["all.safetensors"]);
    assert.deepEqual(steps.at(-1), { loaded: bytes.length, total: bytes.length });
    assert.ok(steps.every((step, i) => step.loaded >= (steps[i - 1]?.loaded ?? 0) && !(step.loaded > step.total)));
  }
});

test("shards are found beside their index, and nowhere else", async () => {
  const name = "sharded.index.json";
  for (const source of [
    `${url}/${name}?download=true`,
    await fetch(`${url}/${name}`),
    pathToFileURL(fixturePath(name)),
  ]) {
    assert.deepEqual(summaries(await LOADERS.safetensors(source)), loaded[name]);
  }
  await assertRefused(() => loadSafetensors(fixture(name)), /path or URL/);
  writeFileSync(join(folder, "one.safetensors"), bytes);
  const loadIndex = (places) => () => {
    writeFileSync(join(folder, "index.json"), JSON.stringify({ weight_map: { int8: "one.safetensors", ...places } }));
    return loadSafetensors(join(folder, "index.json"));
  };
  await assertRefused(loadIndex({ a: "two.safetensors" }), /two.safetensors: cannot be read: ENOENT/);
  await assertRefused(loadIndex({ a: "one.safetensors" }), /"a".*lacks it/);
  for (const a of ["../one.safetensors", join(folder, "one.safetensors"), "..\\a", `${url}/all.safetensors`, ""]) {
    await assertRefused(loadIndex({ a }), /outside/);
  }
});

test("a failed transfer names its cause, and not the URL's query", async () => {
  await assertRefused(() => loadSafetensors(`${url}/missing?token=secret`), /\/missing: the server answered HTTP 404/);
  await assertRefused(() => loadSafetensors(new Response("", { status: 503 })), /HTTP 503/);
  await assertRefused(() => loadSafetensors(`${url}/drop`), /truncated|cannot be read/);
  await assertRefused(() => loadNpy(join(folder, "missing.npy")), /missing.npy: cannot be read: ENOENT/);
  await assertRefused(() => loadNpy(folder), /cannot be read/);
});

test("a Content-Length is no more than a hint, since a rebuilt Response keeps that of its gzipped transfer", async () => {
  for (const name of ["all.safetensors", "all.gguf", "stored.npz", "version1.npy"]) {
    const file = fixture(name);
    for (const length of [20, file.length - 1, file.length + 50]) {
      const steps = [];
      const rebuilt = new Response(trickle(file, 100).body, { headers: { "content-length": length } });
      const tensors = await loaderOf(name)(rebuilt, { onProgress: (step) => steps.push(step) });
      assert.deepEqual(summaries(tensors), loaded[name]);
      assert.equal(steps.at(-1).total, steps.at(-1).loaded);
      assert.ok(steps.slice(0, -3).every((step) => step.total !== step.loaded));
    }
  }
  const { heapBytes } = memory();
  const cut = safetensorsOf({ a: { dtype: "U8", shape: [2e9], data_offsets: [0, 2e9] } }, new Uint8Array(3e6));
  const honest = new Response(trickle(cut, 1 << 16).body, { headers: { "content-length": cut.length } });
  await assertRefused(() => loadSafetensors(honest), /truncated/);
  assert.equal(memory().heapBytes, heapBytes);
});

test("an abort, or an error in onProgress, ends a load at any point and frees its tensors", async () => {
  const before = memory().tensors;
  const reason = new Error("enough");
  await assert.rejects(loadSafetensors(bytes, { signal: AbortSignal.abort(reason) }), reason);
  for (const source of [`${url}/stall`, await fetch(`${url}/stall`)]) {
    const control = new AbortController();
    const onProgress = () => setTimeout(() => control.abort(reason), 5);
    await assert.rejects(loadSafetensors(source, { signal: control.signal, onProgress }), reason);
  }
  for (const [name, loader] of [
    ["all.gguf", LOADERS.gguf],
    ["stored.npz", LOADERS.npz],
    ["version1.npy", LOADERS.npy],
  ]) {
    const file = fixture(name);
    const lateIn = (act) => (step) => step.loaded > 0.8 * file.length && act();
    const control = new AbortController();
    const aborting = { signal: control.signal, onProgress: lateIn(() => control.abort()) };
    await assert.rejects(loader(trickle(file, 20), aborting), { name: "AbortError" });
    await assert.rejects(loader(trickle(file, 20), { onProgress: lateIn(() => assert.fail(reason)) }), reason);
  }
  assert.equal(memory().tensors, before);
});

test("a wrong argument is an ArgumentError", async () => {
  const used = new Response(bytes);
  await used.arrayBuffer();
  const calls = [
    [],
    [7],
    [{}],
    [Promise.resolve(bytes)],
    [used],
    [bytes, { progress: true }],
    [bytes, { signal: 1 }],
    [bytes, { headers: 1 }],
    [bytes, { onProgress: 1 }],
    [bytes, {}, {}],
  ];
  for (const loader of Object.values(LOADERS))
    for (const args of calls) await assert.rejects(loader(...args), ArgumentError);
});

test("files of many chunks come back whole from a path, whose buffer is reused", async () => {
  const tensors = { odd: arange(0, 3).cast("uint8"), a: arange(0, 400_001), b: arange(0, 300_000).cast("float64") };
  const path = join(folder, "large");
  const formats = [
    [saveSafetensors(tensors), LOADERS.safetensors],
    [saveNpz(tensors), loadNpz],
    [saveNpz(tensors, { compress: true }), loadNpz],
    [saveNpz(tensors), (source) => loadNpz(trickle(readFileSync(source), 70_001))],
    [saveNpy(tensors.b), async (source) => ({ ...tensors, b: await loadNpy(source) })],
  ];
  for (const [file, loader] of formats) {
    writeFileSync(path, file);
    const back = await loader(path);
    for (const [name, t] of Object.entries(tensors)) assert.ok(back[name].eq(t).all().item(), name);
  }
});
