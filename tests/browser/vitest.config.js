import { createReadStream } from "node:fs";
import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";
import { modelPath } from "../../examples/hub.ts";
import { MINILM_REPO } from "../../examples/models/minilm.ts";
import { chromiumPath } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION } from "../../scripts/lib/serve.js";

/** Node downloads and caches the model, so the browser needs no network. */
const serveModel = {
  name: "serve-model",
  configureServer({ middlewares }) {
    middlewares.use("/minilm", (request, response, next) => {
      modelPath(MINILM_REPO, request.url.slice(1)).then((path) => createReadStream(path).pipe(response), next);
    });
  },
};

export default defineConfig({
  root,
  plugins: [serveModel],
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
      provider: playwright({ launchOptions: { executablePath: await chromiumPath() } }),
      instances: [{ browser: "chromium" }],
    },
  },
});
