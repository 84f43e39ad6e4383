// Measures how well a language model predicts a text, to show what a precision costs. Lower is better.
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { main, readLines } from "./command.js";
import { loadLanguageModel, MODEL_OPTIONS, MODEL_USAGE } from "./language-model.js";
import { perplexity } from "./models/generation.js";

await main(async () => {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: { ...MODEL_OPTIONS, encoding: { type: "string" } },
  });
  if (flags.help) return console.log(`usage: npx tsx examples/perplexity.ts [FILE] [--encoding utf-8] ${MODEL_USAGE}`);
  const [path = fileURLToPath(new URL("data/ferry.txt", import.meta.url))] = positionals;
  const text = (await readLines(path, flags.encoding)).join("\n");
  console.log(perplexity(await loadLanguageModel(flags), text).toFixed(3));
});
