// A stand-in for Hugging Face.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after } from "node:test";
import { MODEL_CACHE, modelPath } from "../../examples/hub.ts";
import { serve } from "../../scripts/lib/serve.js";
import { card, open } from "./support.js";

export const CORS = { "Access-Control-Allow-Origin": "*" };
const store = await serve({ "/": MODEL_CACHE }, CORS);
after(store.close);

const partsOf = (url) => new URL(url).pathname.slice(1).split("/resolve/main/");

/** Puts the files in the cache, and checks that the sizes that the page shows are theirs. */
export async function stock(files) {
  for (const { url, bytes } of files) assert.equal(statSync(await modelPath(...partsOf(url))).size, bytes, url);
}

/** Hugging Face is played by redirects to the cache. `hub.weights` and `hub.config` answer instead, while they are set. */
export async function openModels(t, name, panel = "models") {
  const hub = { asked: [], weights: undefined };
  const prepare = (context) =>
    context.route("https://huggingface.co/**", (route) => {
      const url = route.request().url();
      hub.asked.push(url);
      if (hub.weights && url.endsWith(".safetensors")) return hub.weights(route);
      if (hub.config && url.endsWith("config.json")) return hub.config(route);
      return route.fulfill({ status: 302, headers: { ...CORS, Location: `${store.url}/${partsOf(url).join("/")}` } });
    });
  const page = await open(t, panel, { prepare });
  return { page, hub, model: card(page, name) };
}
