// Opens the built demo in Chromium, under a sub-path. Only the test's own servers can be reached.
//
// With SMOLDER_SCREENSHOTS set to a folder, `audit` also saves each panel there in both widths and themes.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import axe from "axe-core";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { ISOLATION, serve } from "../../scripts/lib/serve.js";

export const BUILT = join(root, "build", "demo-test");
const PATIENCE_MS = Number(process.env.SMOLDER_PATIENCE_MS ?? 120_000);
/** Only `--all` builds the page with the peers, and runs the tests that need them or more downloads. */
export const unlessAll = !existsSync(join(BUILT, "peers")) && "--all runs it";
export const MARKUP = '<img src=x onerror="document.title=1">';

const PATH = "/some/where/";
export const WIDTHS = { wide: 1280, narrow: 360 };
const SCREENSHOTS = process.env.SMOLDER_SCREENSHOTS;

const browser = await launchChromium();
const [plain, isolated] = await Promise.all([{}, ISOLATION].map((headers) => serve({ [PATH]: BUILT }, headers)));
after(async () => {
  await browser.close();
  for (const server of [plain, isolated]) server.close();
});

/** The test fails if the page throws, or asks another host for something that `prepare` has not routed. */
export async function open(t, fragment, { isIsolated = false, prepare } = {}) {
  const context = await browser.newContext({ viewport: { width: WIDTHS.wide, height: 860 } });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  await context.route(
    ({ hostname, protocol }) => protocol.startsWith("http") && hostname !== "127.0.0.1",
    (route) => {
      faults.push(`asked for ${route.request().url()}`);
      return route.abort();
    },
  );
  await prepare?.(context);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${(isIsolated ? isolated : plain).url}${PATH}#${fragment}`);
  return page;
}

export const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });
export const link = (page, name) => page.getByRole("link", { name });
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const shown = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
export const file = (name, content) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });

/** Waits until some of it is in the window. */
export async function inSight(locator) {
  await locator.evaluate(
    (element) =>
      new Promise((resolve, reject) => {
        new IntersectionObserver((entries) => entries.at(-1).isIntersecting && resolve()).observe(element);
        setTimeout(() => reject(new Error("it is out of sight")), 10_000);
      }),
  );
}

/** The number of a `Stat`. */
export async function stat(within, name) {
  const text = await within.locator(`dt:visible:text-is("${name}") + dd b`).innerText();
  return Number.parseFloat(text.replaceAll(",", ""));
}

/** A canvas's RGBA bytes. */
export const pixelsOf = (canvas) =>
  canvas.evaluate((element) => [...element.getContext("2d").getImageData(0, 0, element.width, element.height).data]);

/** Checks the page with axe, and that it fits the window: wide in one theme, and narrow in the other. */
export async function audit(page, name) {
  await page.evaluate(axe.source);
  const looks = [
    ["narrow", "dark"],
    ...(SCREENSHOTS
      ? [
          ["narrow", "light"],
          ["wide", "dark"],
        ]
      : []),
    ["wide", "light"],
  ];
  for (const [width, colorScheme] of looks) {
    await page.setViewportSize({ width: WIDTHS[width], height: 860 });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
    if (SCREENSHOTS)
      await page.screenshot({ path: join(SCREENSHOTS, `${name}-${width}-${colorScheme}.png`), fullPage: true });
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map(({ target, failureSummary }) => `${id} ${target}: ${failureSummary}`),
    );
    assert.deepEqual(found, [], `${name}, ${width} and ${colorScheme}`);
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  }
}
