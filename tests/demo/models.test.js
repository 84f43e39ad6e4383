import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { MINILM, RESNET, SMOLLM } from "../../web/src/panels/models/catalog.ts";
import { CORS, openModels, stock } from "./hub.js";
import { audit, button, file, link, MARKUP, shown, stat } from "./support.js";

await stock([MINILM, RESNET, SMOLLM].flatMap((model) => model.files));

test("search ranks the visitor's text, and the model is fetched once", async (t) => {
  const { page, hub, model } = await openModels(t, "Semantic search");
  await audit(page, "models");
  assert.deepEqual(hub.asked, []);
  await button(model, "Download 91.3 MB").click();
  await shown(model, "Loaded, and cached");
  await shown(model, "Searched 32 passages");
  const best = model.getByRole("listitem").first();
  assert.match(await best.innerText(), /^The cat hides/);
  await audit(page, "search");

  const input = model.getByLabel("Choose a text file");
  await input.setInputFiles(file(`${MARKUP}.bin`, [0xff, 0xd8, 0xff]));
  await shown(model.getByRole("alert"), `“${MARKUP}.bin” is not text`);
  const query = model.getByLabel("Search by meaning");
  const readSoFar = async () => Number((await model.getByText(/^Read \d/).innerText()).split(" ")[1].replace(",", ""));
  await input.setInputFiles(
    file("long.txt", Array.from({ length: 20_000 }, (_, i) => `Line ${i} of many.\n`).join("")),
  );
  await shown(model, /^Read [\d,]{3,} of 20,000/);
  const beforeQuery = await readSoFar();
  await query.fill("another query");
  assert.ok((await readSoFar()) >= beforeQuery);
  assert.equal(await best.count(), 0);

  // The reading waits for the benchmark, and then goes on.
  await link(page, "Benchmark").click();
  const progress = () => page.getByText(/^Read \d/).textContent();
  const timed = (row) => shown(page.locator(`tbody tr:nth-child(${row})`), /\d (µs|ms)/);
  await timed(1);
  const paused = await progress();
  await timed(4);
  assert.equal(await progress(), paused);
  await link(page, "Real models").click();
  await page.getByText(paused).waitFor({ state: "detached" });
  await button(model, "Stop").click();
  await shown(model, "Stopped.");

  const filler = "The committee met again and approved the minutes. ".repeat(50);
  await input.setInputFiles(
    file("mixed.txt", `Taxes are due.\nสวัสดีครับ\n🍕🍕🍕\n${filler}A whale surfaced near the boat.`),
  );
  await query.fill("sea animals");
  await shown(best, /^A whale surfaced near the boat.$/);
  await shown(model, /left out 2 passages that it cannot read. The first is in line 2/);
  await audit(page, "search-unreadable");
  await query.fill("🚀🚀");
  await shown(model.getByRole("alert"), "reads English, and cannot read this query");
  assert.equal(await best.count(), 0);

  await input.setInputFiles(file("short.txt", `Taxes are due in April.\r\n\r\n${MARKUP} Simmer the soup.`));
  await model.getByLabel("Search by meaning").fill("cooking dinner");
  await shown(best, `${MARKUP} Simmer the soup.`);
  assert.equal(await page.locator("main img").count(), 0);

  await page.reload();
  await button(model, "Load from the cache").click();
  await shown(model, "Searched 2 passages");
  await button(model, "Unload").dblclick();
  await button(model, "Load from the cache").click();
  await shown(best, "Simmer the soup.");
  assert.equal(hub.asked.length, MINILM.files.length);
  await button(model, "Delete from the cache").click();
  await button(model, "Unload").click();
  await button(model, "Download 91.3 MB").waitFor();
});

test("a download may be stopped, fail or be wrong; then a photo is classified", async (t) => {
  const { page, hub, model } = await openModels(t, "Photo classification");
  hub.weights = () => {};
  await Promise.all([page.waitForRequest(/safetensors$/), button(model, "Download 46.9 MB").click()]);
  await model.getByRole("progressbar").waitFor();
  await button(model, "Stop").click();
  await shown(model, "Stopped.");

  await page.clock.install();
  await Promise.all([page.waitForRequest(/safetensors$/), button(model, "Download 46.9 MB").click()]);
  await page.clock.fastForward(21_000);
  await shown(model.getByRole("alert"), "nothing came for 20 seconds");

  const answering = (body) => (route) => route.fulfill({ body, headers: CORS });
  for (const [answer, message] of [
    [(route) => route.abort(), "model.safetensors from Hugging Face: the transfer failed. Check the connection."],
    [(route) => route.fulfill({ status: 503, headers: CORS }), "HTTP 503"],
    [answering("<html>Sign in to the network</html>"), "a web page came in its place"],
    [answering("Something else"), "could not be loaded as ResNet-18"],
  ]) {
    hub.weights = answer;
    await button(model, /^(Try again|Download)/)
      .last()
      .click();
    await shown(model.getByRole("alert"), message);
  }
  await audit(page, "models-failure");

  // Neither wrong config may stay in the cache, although it is the weights that fail.
  await page.evaluate(() => caches.delete("smolder-tensor-models"));
  hub.weights = (route) => route.abort();
  for (const [body, message] of [
    ["<!DOCTYPE html>Sign in", "a web page came in its place"],
    ['{ "error": "Sign in" }', "the transfer failed"],
  ]) {
    hub.config = answering(body);
    await button(model, "Try again").click();
    await shown(model.getByRole("alert"), message);
  }
  hub.weights = hub.config = undefined;
  await button(model, "Try again").click();
  await shown(model, "Classified in");
  const best = model.getByRole("listitem").first();
  assert.match(await best.innerText(), /lighthouse/);
  await audit(page, "classify");

  const input = model.getByLabel("Choose a photo");
  await input.setInputFiles(file("empty.jpg", ""));
  await shown(model.getByRole("alert"), "“empty.jpg” is not a picture");
  const strip = await sharp({ create: { width: 900, height: 7, channels: 3, background: "teal" } })
    .jpeg()
    .toBuffer();
  await input.setInputFiles(file(`${MARKUP}.jpg`, strip));
  await shown(model, `${MARKUP}.jpg`);
  assert.doesNotMatch(await best.innerText(), /lighthouse/);
  await button(model, "Unload").click();
  await button(model, "Load from the cache").click();
  await shown(model, `${MARKUP}.jpg`);
});

test("the language model streams a reply, stops, and answers again", async (t) => {
  const { page, model } = await openModels(t, "Text generation");
  await button(model, "Download 271 MB").click();
  const reply = model.getByRole("log");
  await model.getByLabel("Temperature").fill("0");
  await model.getByLabel("Most tokens").fill("512");
  await model.getByLabel("Your message").fill("Write a long story about a dragon.");
  await button(model, "Generate").click();
  await shown(reply, /(\S+\s){8}/);
  await button(model, "Stop").click();
  await shown(model, "Stopped.");
  assert.ok((await stat(model, "Tokens per second")) > 0);

  // Were this read in one call, the next reply would wait minutes for it.
  await model.getByLabel("Your message").fill("Say something. ".repeat(2400));
  await button(model, "Generate").click();
  await model.locator("progress:not([value='0'])[value]").waitFor();
  await shown(model, "Reading the message");
  await button(model, "Stop").click();

  await model.getByLabel("Most tokens").fill("16");
  await model.getByLabel("Your message").fill(`${"I like stories. ".repeat(10)}Write a long story about a dragon.`);
  await button(model, "Generate").click();
  await shown(model, "Cut off at the limit of 16 tokens.");
  await model.getByLabel("Most tokens").fill("160");
  await model.getByLabel("Your message").fill("What is the capital of France?");
  await button(model, "Generate").click();
  await shown(model, "Finished.");
  assert.match(await reply.innerText(), /Paris/);
  await model.getByLabel("Your message").fill("Another question");
  await shown(model, "The reply to “What is the capital of France?”");
  await audit(page, "generate");
});
