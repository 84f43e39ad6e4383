import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, button, card, link, open, shown, unlessAll as skip, stat } from "./support.js";

const TIME = /^[\d.]+ (µs|ms|s)$/;
const PEERS = ["ONNX Runtime Web", "TensorFlow.js", "jax-js", "numpy-ts"];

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

test("it ends a program of the playground, and its figures go with the settings", async (t) => {
  const page = await open(t, `playground?code=${encodeURIComponent("setInterval(() => {}, 10)")}`, {
    isIsolated: true,
  });
  await button(page, "Run this code").click();
  await shown(page, "Running");
  await link(page, "Benchmark").click();
  await shown(page.locator("tbody"), TIME);
  assert.ok((await stat(page, "matmul 512²")) > 0);
  await page.getByLabel("1 thread").check();
  await button(page, "Run the benchmark").waitFor();
  assert.deepEqual([await columnOf(page, 1), await stat(page, "matmul 512²")], [[], Number.NaN]);
  await link(page, "Playground").click();
  await shown(page, "Stopped.");
});

test("a peer whose wasm is missing gives an error and no headline", { skip }, async (t) => {
  const prepare = (context) => context.route("**/ort-*.wasm", (route) => route.fulfill({ status: 404 }));
  const page = await open(t, "benchmark", { prepare });
  for (const name of ["ONNX Runtime Web", "numpy-ts"]) await page.getByRole("checkbox", { name }).check();
  await button(page, "Run the benchmark").click();
  await shown(card(page, "Settings").getByRole("alert"), "Could not load ONNX Runtime Web. Check the connection.");
  await button(page, "Try again").waitFor();
  assert.equal(await stat(page, "Against the best chosen peer"), Number.NaN);
  assert.equal((await columnOf(page, 4)).join(""), "");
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
