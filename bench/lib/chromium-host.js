// Runs each contestant in a page of its own, which is cross-origin isolated so that it may have threads.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION, serve } from "../../scripts/lib/serve.js";
import { bundlePeers } from "./peer-bundle.js";
import { peersDir } from "./peers.js";

const bundled = join(root, "build", "bench");

/** Where the page finds this package and the peers. */
async function importMap() {
  const { name, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return Object.fromEntries([
    ...Object.entries(await bundlePeers(bundled)).map(([peer, file]) => [peer, `/bundled/${file}`]),
    ...Object.entries(exports).flatMap(([path, target]) =>
      target.default ? [[name + path.slice(1), target.default]] : [],
    ),
  ]);
}

/** Runs in the page. */
async function enter(job) {
  const { contestant } = await import("/bench/lib/contestant.js");
  const load = (name) => import(name).then((module) => (Object.keys(module).length > 1 ? module : module.default));
  globalThis.ready = contestant({ load, urlOf: (path) => `${location.origin}/peers/${path}`, Worker }, job);
}

export async function openHost() {
  const html = `<!doctype html><script type="importmap">${JSON.stringify({ imports: await importMap() })}</script>`;
  const routes = {
    "/page": (_request, response) => response.setHeader("Content-Type", "text/html").end(html),
    "/bundled/": bundled,
    "/peers/": join(peersDir, "node_modules"),
    "/": root,
  };
  const server = await serve(routes, ISOLATION);
  const browser = await launchChromium();
  return {
    engine: `Chromium ${browser.version()}`,
    async start(job) {
      const page = await browser.newPage();
      await page.goto(`${server.url}/page`);
      await page.evaluate(enter, job);
      return {
        time: (workload) => page.evaluate(async (w) => (await globalThis.ready)(w), workload),
        stop: () => page.close(),
      };
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}
