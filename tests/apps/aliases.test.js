// The line that docs/onnx-runtime-web.md gives for each tool. libraries.test.js has Vite's build, and Node.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createServer } from "vite";
import { cacheDir } from "../../scripts/lib/run.js";
import { tools } from "../hosts/tools.js";
import { appsDir } from "./packages.js";
import { app, assertPipeline, node, serveApp, visit, write } from "./support.js";

const ALIAS = { "onnxruntime-web": "smolder-tensor/ort" };

for (const name of ["webpack", "next", "react", "react-dom"])
  symlinkSync(join(tools, "node_modules", name), join(app, "node_modules", name), "junction");

/** In the page, and then in a fresh one through the proxy's worker. */
async function assertRuns(t, url) {
  for (const proxy of [false, true]) {
    const page = await visit(t, url);
    await page.evaluate((given) => Object.assign(globalThis.app.env.wasm, { proxy: given }), proxy);
    assert.ok(await page.evaluate(() => globalThis.app.isOneRuntime));
    await assertPipeline(page, "quantizedEmbeddings");
    assert.equal(page.workers().length, Number(proxy));
  }
}

const html = (body) => (_, response) => response.setHeader("content-type", "text/html").end(`<!doctype html>${body}`);

test("Vite's dev server", async (t) => {
  const server = { middlewareMode: true, ws: false, hmr: false, fs: { allow: [appsDir] } };
  const optimizeDeps = { entries: ["index.html"] };
  const vite = await createServer({
    root: app,
    configFile: false,
    logLevel: "error",
    resolve: { alias: ALIAS },
    server,
    optimizeDeps,
  });
  t.after(() => vite.close());
  const withoutClient = {
    "/@vite/client": (_, response) => response.setHeader("content-type", "text/javascript").end(),
  };
  await assertRuns(t, await serveApp(t, { ...withoutClient, "/": vite.middlewares }));
});

test("webpack", async (t) => {
  const config = {
    mode: "production",
    entry: "./main.js",
    optimization: { minimize: false },
    resolve: { alias: ALIAS },
  };
  const script = `require("webpack")(${JSON.stringify(config)}, (error, stats) => {
    console.log(JSON.stringify([error, stats.toJson().errors]));
  });`;
  assert.deepEqual(JSON.parse(await node([write("webpack.cjs", script)])), [null, []]);
  await assertRuns(
    t,
    await serveApp(t, { "/dist/": join(app, "dist"), "/": html('<script src="/dist/main.js"></script>') }),
  );
});

const NEXT_LINES = {
  "--turbopack": `turbopack: { root, resolveAlias: { "onnxruntime-web": "smolder-tensor/ort", "onnxruntime-web/*": "smolder-tensor/ort" } }`,
  "--webpack": `webpack: (config) => (Object.assign(config.resolve.alias, ${JSON.stringify(ALIAS)}), config)`,
};

for (const [bundler, line] of Object.entries(NEXT_LINES)) {
  test(`Next.js ${bundler}`, async (t) => {
    // Turbopack follows no link out of its root.
    const root = JSON.stringify(cacheDir);
    write(
      "next/next.config.mjs",
      `const root = ${root}; export default { output: "export", outputFileTracingRoot: root, ${line} };`,
    );
    await node([join(tools, "node_modules/next/dist/bin/next"), "build", bundler], { cwd: join(app, "next") });
    await assertRuns(t, await serveApp(t, { "/": join(app, "next/out") }));
  });
}

test("an import map", async (t) => {
  const ort = "/node_modules/smolder-tensor/dist/ort.js";
  const imports = {
    "onnxruntime-web": ort,
    "onnxruntime-web/webgpu": ort,
    "onnxruntime-common": ort,
    "@huggingface/transformers": "/transformers/transformers.web.js",
  };
  const page = `<script type="importmap">${JSON.stringify({ imports })}</script><script type="module">
    import * as transformers from "@huggingface/transformers";
    import { env } from "onnxruntime-web";
    import { runPipeline } from "/pipelines.js";
    const isOneRuntime = transformers.env.backends.onnx.wasm === env.wasm;
    globalThis.app = { env, isOneRuntime, pipeline: (name) => runPipeline(transformers, name, "/models/") };
  </script>`;
  const routes = {
    "/page": html(page),
    "/transformers/": join(appsDir, "node_modules/@huggingface/transformers/dist"),
    "/": app,
  };
  await assertRuns(t, `${await serveApp(t, routes)}/page`);
});
