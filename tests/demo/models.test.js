import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, test } from "node:test";
import sharp from "sharp";
import { MODEL_CACHE, modelPath } from "../../examples/hub.ts";
import { serve } from "../../scripts/lib/serve.js";
import { MINILM, RESNET, SMOLLM } from "../../web/src/panels/models/catalog.ts";
import { audit, button, card, file, MARKUP, open, shown, stat } from "./support.js";

const partsOf = (url) => new URL(url).pathname.slice(1).split("/resolve/main/");
const files = [MINILM, RESNET, SMOLLM].flatMap((model) => model.files);
for (const { url } of files) await modelPath(...partsOf(url));

const CORS = { "Access-Control-Allow-Origin": "*" };
const store = await serve({ "/": MODEL_CACHE }, CORS);
after(store.close);

/** Hugging Face is played by redirects to the cache. While `hub.weights` is set, it answers for the weights instead. */
async function openModels(t, name) {
  const hub = { asked: [], weights: undefined };
  const prepare = (context) =>
    context.route("https://huggingface.co/**", (route) => {
      const url = route.request().url();
      hub.asked.push(url);
      if (hub.weights && url.endsWith(".safetensors")) return hub.weights(route);
      return route.fulfill({ status: 302, headers: { ...CORS, Location: `${store.url}/${partsOf(url).join("/")}` } });
    });
  const page = await open(t, "models", { prepare });
  return { page, hub, model: card(page, name) };
}

test("the sizes that are shown are those of the files", async () => {
  for (const { url, bytes } of files) assert.equal(bytes, statSync(await modelPath(...partsOf(url))).size, url);
});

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
  await input.setInputFiles(file("long.txt", "One line of very many.\n".repeat(20_000)));
  await shown(model, "of 20,000");
  await button(model, "Stop").click();
  await shown(model, "Stopped.");
  await input.setInputFiles(file("short.txt", `Taxes are due in April.\r\n\r\n${MARKUP} Simmer the soup.`));
  await model.getByLabel("Search by meaning").fill("cooking dinner");
  await shown(best, `${MARKUP} Simmer the soup.`);
  assert.equal(await page.locator("main img").count(), 0);

  await page.reload();
  await button(model, "Load from the cache").click();
  await shown(model, "Searched 32 passages");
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

  for (const [answer, message] of [
    [(route) => route.abort(), "Could not download model.safetensors"],
    [(route) => route.fulfill({ status: 503, headers: CORS }), "HTTP 503"],
    [
      (route) => route.fulfill({ body: "<html>Sign in to the network</html>", headers: CORS }),
      "could not be loaded as ResNet-18",
    ],
  ]) {
    hub.weights = answer;
    await button(model, /^(Try again|Download)/)
      .last()
      .click();
    await shown(model.getByRole("alert"), message);
  }
  await audit(page, "models-failure");
  hub.weights = undefined;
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

  await model.getByLabel("Most tokens").fill("16");
  await model.getByLabel("Your message").fill("What is the capital of France?");
  await button(model, "Generate").click();
  await shown(model, "Finished.");
  assert.match(await reply.innerText(), /Paris/);
  await audit(page, "generate");
});
