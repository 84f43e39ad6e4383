import { createReadStream } from "node:fs";
import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";
import { modelPath } from "../../examples/hub.ts";
import { MINILM_REPO } from "../../examples/models/minilm.ts";
import { chromiumPath } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { webkitGtk } from "./webkit.js";

const isWebKit = process.env.SMOLDER_TEST_BROWSER === "webkit";

/** Node downloads and caches the model, so the browser needs no network. */
const serveModel = {
  name: "serve-model",
  configureServer({ middlewares }) {
    middlewares.use("/minilm", (request, response, next) => {
      modelPath(MINILM_REPO, request.url.slice(1)).then((path) => createReadStream(path).pipe(response), next);
    });
  },
};

/** Paths that need a key, and redirect to the fixtures: within the origin, or to another. */
const servePrivate = {
  name: "serve-private",
  configureServer({ middlewares }) {
    const guard = (path, targetOf) =>
      middlewares.use(path, ({ headers, url, socket }, response) =>
        response.writeHead(headers["x-key"] ? 307 : 401, { location: targetOf(socket.localPort) + url }).end(),
      );
    guard("/private", () => "/tests/files/fixtures");
    guard("/moved", () => "/private");
    guard("/leaving", (port) => `http://localhost:${port}/private`);
  },
};

export default defineConfig({
  root,
  plugins: [serveModel, servePrivate],
  // Found midway, it would reload the page.
  optimizeDeps: { include: ["@huggingface/tokenizers"] },
  server: { headers: ISOLATION },
  test: {
    include: ["tests/browser/*.test.js"],
    testTimeout: 120_000,
    fileParallelism: false,
    browser: {
      enabled: true,
      headless: true,
      screenshotFailures: false,
      api: { host: "127.0.0.1" },
      provider: isWebKit ? webkitGtk() : playwright({ launchOptions: { executablePath: await chromiumPath() } }),
      instances: [{ browser: isWebKit ? "webkit" : "chromium" }],
    },
  },
});
