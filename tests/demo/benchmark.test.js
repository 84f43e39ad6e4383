import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { audit, BUILT, button, open, shown, stat } from "./support.js";

const TIME = /^[\d.]+ (µs|ms|s)$/;
const PEERS = ["ONNX Runtime Web", "TensorFlow.js", "jax-js", "numpy-ts"];
const skip = !existsSync(join(BUILT, "peers")) && "this build has no peers; --all adds them";

const columnOf = (page, place) => page.locator(`tbody td:nth-of-type(${place})`).allInnerTexts();

test("it stops, and times every row without a peer", async (t) => {
  const prepare = (context) => context.on("request", (request) => assert.doesNotMatch(request.url(), /peers\//));
  const page = await open(t, "benchmark", { prepare });
  await button(page, "Stop").click();
  await shown(page, "Stopped.");
  await button(page, "Run the benchmark").click();
  await shown(page, "Finished.");
  await shown(page, "Relaxed SIMD");
  assert.equal(await stat(page, "Build in use"), 1);
  const times = await columnOf(page, 1);
  assert.equal(times.filter((cell) => TIME.test(cell)).length, 12, `${times}`);
  await audit(page, "benchmark");
});

for (const isIsolated of [false, true]) {
  test(`the peers load on request, ${isIsolated ? "with" : "without"} isolation`, { skip }, async (t) => {
    const prepare = (context) => context.route("**/peers/**", (route) => route.fulfill({ status: 404 }));
    const page = await open(t, "benchmark", { isIsolated, prepare });
    await shown(page, "Finished.");
    for (const name of PEERS) await page.getByRole("checkbox", { name }).check();
    await button(page, "Run the benchmark").click();
    assert.match(await page.getByRole("alert").innerText(), /^Could not load ONNX Runtime Web/);
    await page.context().unroute("**/peers/**");
    await button(page, "Try again").click();
    await page.getByText("geometric mean of 12 rows").waitFor({ timeout: 600_000 });

    for (const [index, name] of PEERS.entries()) {
      const cells = await columnOf(page, index + 2);
      assert.ok(TIME.test(cells[0]) && !cells.includes("failed"), `${name}: ${cells}`);
    }
    const threads = await stat(page, "Build in use");
    for (const name of PEERS.slice(0, 3)) {
      assert.match(await page.getByRole("columnheader", { name }).innerText(), new RegExp(`, ${threads} thread`));
    }
    await audit(page, "benchmark-peers");
  });
}
