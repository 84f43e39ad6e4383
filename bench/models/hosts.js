// Where trials run: each in a fresh process or page, so that none inherits another's heap or threads.
import { fork } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { MODEL_CACHE } from "../../examples/hub.ts";
import { currentNode, launchChromium } from "../../scripts/lib/engines.js";
import { output, root } from "../../scripts/lib/run.js";
import { ISOLATION, serve } from "../../scripts/lib/serve.js";
import { appsDir } from "../../tests/apps/packages.js";
import { peersDir } from "../lib/peers.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** A Node with relaxed SIMD. */
export function openNode() {
  const settings = { execPath: currentNode(), execArgv: [], serialization: "advanced" };
  return {
    engine: `Node ${output(settings.execPath, ["--print", "process.versions.node"]).trim()}`,
    run: (job) =>
      new Promise((resolve, reject) => {
        let result;
        const child = fork(here("node-child.js"), [MODEL_CACHE, peersDir, appsDir], settings);
        child.on("message", (message) => (result = message));
        child.on("close", (code) =>
          result ? resolve(result) : reject(new Error(`its process ended with code ${code}`)),
        );
        child.send(job);
      }),
    close() {},
  };
}

/** The peer's build for the CPU alone is its quickest, to load and to run. */
function pageFor(library) {
  const runtime = library === "smolder" ? "/dist/ort.js" : "/peers/onnxruntime-web/dist/ort.wasm.min.mjs";
  const imports = {
    "smolder-tensor": "/dist/index.js",
    "smolder-tensor/io": "/dist/io.js",
    "smolder-tensor/nn": "/dist/nn.js",
    "onnxruntime-web/webgpu": runtime,
    "onnxruntime-common": runtime,
    "@huggingface/transformers": "/apps/@huggingface/transformers/dist/transformers.web.js",
  };
  return `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>
<script type="module" src="/bench/page.js"></script>`;
}

export async function openChromium() {
  const outdir = join(root, "build/bench-models");
  const external = ["smolder-tensor", "onnxruntime-web", "@huggingface/transformers"];
  await build({ entryPoints: [here("page.js")], outdir, bundle: true, splitting: true, format: "esm", external });
  const routes = {
    "/dist/": join(root, "dist"),
    "/bench/": outdir,
    "/peers/": join(peersDir, "node_modules"),
    "/apps/": join(appsDir, "node_modules"),
    "/models/": MODEL_CACHE,
    "/": (request, response) => response.setHeader("content-type", "text/html").end(pageFor(request.url.slice(1))),
  };
  const browser = await launchChromium();
  const server = await serve(routes, ISOLATION);
  return {
    engine: `Chromium ${browser.version()}`,
    async run(job) {
      const page = await browser.newPage();
      try {
        await page.goto(`${server.url}/${job.library}`);
        return await page.evaluate((given) => globalThis.runTrial(given), job);
      } finally {
        await page.close();
      }
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}
