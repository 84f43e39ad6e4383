// The same in Chromium, with threads, and with each model and its external data fetched from a server.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION, serve } from "../../scripts/lib/serve.js";
import { CATALOGUE_CACHE, modelFolder } from "./folder.js";
import { CASES, MODELS } from "./models.js";

const imports = {
  "smolder-tensor": "/dist/index.js",
  "smolder-tensor/io": "/dist/io.js",
  "smolder-tensor/onnx": "/dist/onnx.js",
};
const PAGE = `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>`;

const routes = {
  "/dist/": join(root, "dist"),
  "/tests/": join(root, "tests/catalogue"),
  "/models/": CATALOGUE_CACHE,
  "/page": (_, response) => response.setHeader("Content-Type", "text/html").end(PAGE),
};
const [server, browser] = await Promise.all([serve(routes, ISOLATION), launchChromium()]);
after(async () => {
  await browser.close();
  server.close();
});

async function faultsInPage({ entry, cases }) {
  await (await import("smolder-tensor")).init({ threads: 2 });
  const [{ loadOnnx }, { faultsOf }] = await Promise.all([import("smolder-tensor/onnx"), import("/tests/compare.js")]);
  const model = await loadOnnx(`/models/${entry.name}/model.onnx`);
  const faults = [];
  for (const name of cases) faults.push(...(await faultsOf(model, entry, `/models/${entry.name}/${name}`)));
  return faults;
}

for (const entry of MODELS) {
  test(entry.name, async (t) => {
    modelFolder(entry.name);
    const page = await browser.newPage();
    t.after(() => page.close());
    await page.goto(`${server.url}/page`);
    assert.deepEqual(await page.evaluate(faultsInPage, { entry, cases: CASES }), []);
  });
}
