import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";
import { chromiumPath } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION } from "../../scripts/lib/serve.js";

export default defineConfig({
  root,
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
