// Each bundler, with no configuration for this package.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { app, exec, node, outcomeAt, pageFor, right, serveDuring, startServer, tool, visit, write } from "./support.js";

for (const vite of ["vite", "vite7"]) {
  const cli = tool(`${vite}/bin/vite.js`);

  test(`${vite}: the dev server`, async (t) => {
    const url = await startServer(
      t,
      (port) => [cli, "vite", "--force", "--host", "127.0.0.1", "--port", port, "--base", "/sub/"],
      app,
    );
    assert.deepEqual(await outcomeAt(`${url}/sub/`), [right(1), right(1)]);
  });

  for (const base of ["/sub/path/", "./"]) {
    test(`${vite}: a build with the base ${base}`, async (t) => {
      await node(cli, "build", "vite", "--base", base);
      const url = await serveDuring(t, { "/sub/path/": join(app, "vite/dist") }, ISOLATION);
      assert.deepEqual(await outcomeAt(`${url}/sub/path/`), [right(2), right(2)]);
    });
  }
}

test("webpack", async (t) => {
  const script = `require("webpack")({ mode: "production", entry: "./main.js", performance: false }, (error, stats) => {
    console.log(JSON.stringify([error, stats.toJson().errors, stats.toJson().warnings]));
  });`;
  assert.deepEqual(JSON.parse(await node(write("webpack.cjs", script))), [null, [], []]);
  const url = await serveDuring(t, { "/sub/": app }, ISOLATION);
  const { outcome, wasmFiles } = await visit(`${url}/sub/${pageFor("dist/main.js", "")}`);
  assert.deepEqual([outcome, wasmFiles.length], [right(2), 1]);
});

const esbuild = (entry, outfile, options) =>
  build({ absWorkingDir: app, entryPoints: [entry], outfile, bundle: true, minify: true, ...options });

for (const format of ["esm", "iife"]) {
  test(`esbuild: smolder-tensor/inline as ${format}`, async (t) => {
    assert.deepEqual((await esbuild("main-inline.js", `${format}.js`, { format })).warnings, []);
    for (const [headers, threads] of [
      [ISOLATION, 2],
      [{ "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'" }, 1],
    ]) {
      const { outcome, wasmFiles } = await visit(
        `${await serveDuring(t, { "/": app }, headers)}/${pageFor(`${format}.js`)}`,
      );
      assert.deepEqual([outcome, wasmFiles], [right(threads), []]);
    }
  });
}

test("esbuild: smolder-tensor/inline as one CommonJS file for Node", async () => {
  await esbuild("main-inline.js", "server.cjs", { platform: "node" });
  const printed = await node(
    "-e",
    `require("./server.cjs"); process.on("exit", () => console.log(JSON.stringify(outcome)))`,
  );
  assert.deepEqual(JSON.parse(printed), right(2));
});

test("esbuild: the main entry's error points to the inline one", async (t) => {
  await esbuild("main.js", "bare.js", { format: "esm" });
  const { error } = await outcomeAt(`${await serveDuring(t, { "/": app })}/${pageFor("bare.js")}`);
  assert.match(error, /^InitError: .*smolder-relaxed\.wasm.*404.*smolder-tensor\/inline/);
});

test("nn, optim and io are left out unless they are imported", async () => {
  const { outputFiles } = await esbuild("main.js", "core.js", { format: "esm", write: false });
  assert.doesNotMatch(outputFiles[0].text, /loadStateDict|weightDecay|GGUF|data_offsets/);
});

for (const bundler of ["--turbopack", "--webpack"]) {
  test(`Next.js ${bundler}: a client component, and a route on the server`, async (t) => {
    const [cli, cwd] = [tool("next/dist/bin/next"), join(app, "next")];
    await exec(process.execPath, [cli, "build", bundler], { cwd });
    const url = await startServer(t, (port) => [cli, "start", "--hostname", "127.0.0.1", "--port", port], cwd);
    assert.deepEqual(
      [await outcomeAt(`${url}/client`), await (await fetch(`${url}/server`)).json()],
      [right(1), right(2)],
    );
  });
}
