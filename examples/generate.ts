// Streams a language model's reply to a message.
import { parseArgs } from "node:util";
import { manualSeed } from "smolder-tensor";
import { main, parseCount, parseNumber } from "./command.js";
import { loadLanguageModel, MODEL_OPTIONS, MODEL_USAGE } from "./language-model.js";
import { chatPrompt, decodeStream, generateTokens } from "./models/generation.js";

const USAGE = `usage: npx tsx examples/generate.ts "MESSAGE" ${MODEL_USAGE}
  [--max-tokens 256] [--temperature 0.7] [--top-k 40] [--top-p 0.9] [--seed N] [--raw]`;

await main(async () => {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      ...MODEL_OPTIONS,
      "max-tokens": { type: "string", default: "256" },
      temperature: { type: "string", default: "0.7" },
      "top-k": { type: "string", default: "40" },
      "top-p": { type: "string", default: "0.9" },
      seed: { type: "string", default: String(Date.now() % 2 ** 31) },
      raw: { type: "boolean" },
    },
  });
  if (flags.help) return console.log(USAGE);
  const message = positionals.join(" ");
  if (!message) throw new Error(USAGE);
  const seed = parseNumber("seed", flags.seed, 0, 2 ** 31 - 1);
  const settings = {
    maxTokens: parseCount("max-tokens", flags["max-tokens"]),
    temperature: parseNumber("temperature", flags.temperature, 0),
    topK: parseCount("top-k", flags["top-k"]),
    topP: parseNumber("top-p", flags["top-p"], 0, 1),
  };

  const model = await loadLanguageModel(flags);
  manualSeed(seed);
  const prompt = flags.raw ? model.tokenizer.encode(message).ids : chatPrompt(model, message);
  const times = [performance.now()];
  function* timed(tokens: Iterable<number>) {
    for (const token of tokens) {
      times.push(performance.now());
      yield token;
    }
  }
  const tokens = timed(generateTokens(model, prompt, settings));
  for (const text of decodeStream(model.tokenizer, tokens, flags.raw ? prompt : [])) process.stdout.write(text);
  console.log();

  const [start, first, ...rest] = times;
  const rate = (count: number, milliseconds: number) => `${((1000 * count) / milliseconds).toFixed(1)} a second`;
  if (rest.length === 0) return;
  const reading = `read ${prompt.length} tokens at ${rate(prompt.length, first - start)}`;
  console.error(`\n${reading}, wrote ${rest.length + 1} at ${rate(rest.length, rest[rest.length - 1] - first)}`);
});
