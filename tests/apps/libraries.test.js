// transformers.js and vad-web, unchanged, with the lines of docs/onnx-runtime-web.md.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "vite";
import { currentNode } from "../../scripts/lib/engines.js";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { NAMES } from "./app/pipelines.js";
import { appsDir } from "./packages.js";
import { app, assertOutcome, assertPipeline, outcomesInNode, serveApp, visit } from "./support.js";

for (const execPath of new Set([process.execPath, currentNode()])) {
  test(`transformers.js in ${execPath}`, async (t) => {
    const outcomes = await outcomesInNode("smolder-tensor/ort/register", execPath);
    for (const name of NAMES) await t.test(name, () => assertOutcome(name, outcomes[name]));
  });
}

let built;

async function bundled(outDir, alias) {
  await build({ root: app, configFile: false, logLevel: "error", resolve: { alias }, build: { outDir } });
  return join(app, outDir);
}

async function open(t, headers) {
  built ??= bundled("dist", { "onnxruntime-web": "smolder-tensor/ort" });
  return visit(t, await serveApp(t, { "/": await built }, headers));
}

for (const name of NAMES)
  test(`transformers.js in Chromium: ${name}`, async (t) => assertPipeline(await open(t, ISOLATION), name));

test("transformers.js in Chromium, with env.wasm.proxy", async (t) => {
  const page = await open(t);
  await page.evaluate(() => Object.assign(globalThis.app.env.wasm, { proxy: true }));
  await assertPipeline(page, "transcript");
  assert.equal(page.workers().length, 1);
});

test("vad-web finds the spans that it finds on ONNX Runtime Web", async (t) => {
  const spansOn = (page) => page.evaluate(() => globalThis.app.spans());
  const routes = { "/peer/": join(appsDir, "node_modules/onnxruntime-web/dist") };
  const oracle = await visit(t, await serveApp(t, { ...routes, "/": await bundled("oracle", {}) }), null);
  const spans = await spansOn(await open(t));
  assert.deepEqual([spans.length, spans], [1, await spansOn(oracle)]);
});

for (const model of ["legacy", "v5", "v6"]) {
  test(`vad-web hears speech from a microphone, with its ${model} model`, { timeout: 120_000 }, async (t) => {
    const page = await open(t);
    await page.mouse.click(1, 1); // A page may play sound only after a gesture.
    const seconds = await page.evaluate((given) => globalThis.app.listen(given), model);
    assert.ok(seconds > 2 && seconds < 8, `it heard ${seconds} s`);
  });
}
