// Where trials run: each in a fresh process or page, so that none inherits another's heap or threads.
import { fork } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { MODEL_CACHE } from "../../examples/hub.ts";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION, serve } from "../../scripts/lib/serve.js";
import { peersDir } from "../lib/peers.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const openNode = () => ({
  engine: `Node ${process.versions.node}`,
  run: (job) =>
    new Promise((resolve, reject) => {
      let result;
      const child = fork(here("node-child.js"));
      child.on("message", (message) => (result = message));
      child.on("close", (code) =>
        result ? resolve(result) : reject(new Error(`its process ended with code ${code}`)),
      );
      child.send(job);
    }),
  close() {},
});

const PAGE = `<!doctype html>
<script type="importmap">{ "imports": { "smolder-tensor": "/dist/index.js", "smolder-tensor/io": "/dist/io.js" } }</script>
<script type="module" src="/page.js"></script>`;

async function openChromium() {
  const bundle = await build({
    entryPoints: [here("page.js")],
    bundle: true,
    format: "esm",
    external: ["smolder-tensor"],
    write: false,
  });
  const text = (type, body) => (_request, response) => response.setHeader("content-type", type).end(body);
  const routes = {
    "/dist/": join(root, "dist"),
    "/peers/": join(peersDir, "node_modules"),
    "/models/": MODEL_CACHE,
    "/page.js": text("text/javascript", bundle.outputFiles[0].text),
    "/": text("text/html", PAGE),
  };
  const browser = await launchChromium();
  const server = await serve(routes, ISOLATION);
  return {
    engine: `Chromium ${browser.version()}`,
    async run(job) {
      const page = await browser.newPage();
      try {
        await page.goto(server.url);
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

export const HOSTS = { node: openNode, chromium: openChromium };
