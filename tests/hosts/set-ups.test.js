// Test runners, hot reload, and a host that compiles no wasm at run time.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { currentNode, launchChromium } from "../../scripts/lib/engines.js";
import { app, exec, startServer, tool, write } from "./support.js";

const nodes = [{ op: "Relu", inputs: ["x"], outputs: ["y"] }];
write("relu.onnx", encodeModel({ inputs: { x: { dtype: "float32", shape: [2] } }, nodes, outputs: ["y"] }));

for (const environment of ["node", "jsdom"]) {
  test(`Jest with no configuration, in its ${environment} environment`, async () => {
    const args = [tool("jest/bin/jest.js"), "--json", `--env=${environment}`, "--testRegex=app-.*/jest\\.cjs$"];
    for (const program of new Set([process.execPath, currentNode()]))
      assert.equal(JSON.parse(await exec(program, args)).numPassedTests, 3);
  });
}

test("React keeps a tensor in its state through a hot reload, with one copy of the wasm", async (t) => {
  write("react/vite.config.js", `import react from "@vitejs/plugin-react";\nexport default { plugins: [react()] };`);
  const cli = tool("vite/bin/vite.js");
  const url = await startServer(t, (port) => [cli, "react", "--host", "127.0.0.1", "--port", port], app);
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const later = [];
  page.on("pageerror", (error) => later.push(error.message));
  page.setDefaultTimeout(120_000);
  await page.goto(url);
  await page.getByText("sum 3").click();
  await page.getByText("sum 6").waitFor();
  page.on("request", (request) => request.url().endsWith(".wasm") && later.push(request.url()));
  write("react/counter.jsx", readFileSync(join(app, "react/counter.jsx"), "utf8").replace("sum {", "total {"));
  await page.getByText("total 6").click();
  await page.getByText("total 9").waitFor();
  assert.deepEqual(later, []);
});

test("a Cloudflare worker, which imports its wasm", async () => {
  const settings = { absWorkingDir: app, bundle: true, format: "esm", loader: { ".wasm": "copy" } };
  await build({ ...settings, entryPoints: ["cloudflare.js"], outdir: "worker", assetNames: "[name]" });
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [(name = "main", worker = (
      compatibilityDate = "2026-12-01",
      modules = [
        (name = "cloudflare.js", esModule = embed "worker/cloudflare.js"),
        (name = "smolder-relaxed.wasm", wasm = embed "worker/smolder-relaxed.wasm"),
      ],
    ))]);`;
  // It fails if the worker's test throws, or if there is none.
  await exec(process.execPath, [tool("workerd/bin/workerd"), "test", write("worker.capnp", config)]);
});
