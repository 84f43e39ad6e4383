import assert from "node:assert/strict";
import { test } from "node:test";
import { button, open, shown, stat } from "./support.js";

test("the first page measures this device, with threads only where it is isolated", async (t) => {
  for (const isIsolated of [false, true]) {
    const page = await open(t, "", { isIsolated });
    await shown(page, "Relaxed SIMD");
    const cores = await page.evaluate(() => Math.min(8, navigator.hardwareConcurrency));
    assert.equal(await stat(page, "Build"), isIsolated ? cores : 1);
    assert.ok((await stat(page, "384² matmul")) > 0);
  }
});

test("the keyboard reaches the panels and the theme, and is not trapped by the editor; the theme is remembered", async (t) => {
  const page = await open(t, "no-such-panel");
  await shown(page, "Ran in");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Enter", "Tab");
  assert.equal(await page.locator(":focus").innerText(), "Attention");
  await page.getByRole("textbox", { name: "Program" }).focus();
  await press("Tab");
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "Output");

  await page.getByRole("link", { name: "Playground" }).focus();
  await press("Tab", "Tab", "Enter");
  await page.getByRole("heading", { name: "Pooling and convolution" }).waitFor();
  await page.goBack();
  await shown(page, "Causal attention");

  await button(page, "Dark theme").press("Enter");
  await page.locator("html[data-theme=dark]").waitFor();
  await page.reload();
  await button(page, "Light theme").waitFor();
});

test("a script or a wasm file that does not load gets a message and a retry", async (t) => {
  for (const [pattern, message] of [
    ["**/*.wasm", /^The page could not load its WebAssembly\. Check/],
    ["**/worker-*.js", /^A part of this page could not be loaded/],
    ["**/jobs-*.js", /^A part of this page could not be loaded/],
  ]) {
    const prepare = (context) => context.route(pattern, (route) => route.fulfill({ status: 404 }));
    const page = await open(t, "training", { prepare });
    assert.match(await page.getByRole("alert").innerText(), message);
    await page.context().unroute(pattern);
    await button(page, "Try again").click();
    await page.getByRole("img", { name: /The class that/ }).waitFor();
    await page.close();
  }
});
