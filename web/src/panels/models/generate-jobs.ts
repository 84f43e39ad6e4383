import { init, manualSeed } from "smolder-tensor";
import { chatPrompt, decodeStream, type Generation, generateTokens } from "../../../../examples/models/generation.js";
import { KeyValueCache, type Llama } from "../../../../examples/models/llama.js";
import { loadLlama } from "../../../../examples/models/llama-files.js";
import type { Precision } from "../../../../examples/models/weights.js";
import type { Blobs } from "../../lib/downloads.js";
import { count } from "../../lib/format.js";
import { Problem } from "../../lib/problem.js";
import { filesOf } from "./blob-files.js";

await init();
manualSeed(Date.now() % 2 ** 31);

/** Few enough for Stop to take effect at once, and enough for the products to run at speed. */
const TOKENS_PER_CALL = 48;

const cache = new KeyValueCache();
let model: Llama;
let prompt: number[];
let pieces: Generator<string> | undefined;
/** When each token of the reply was ready. */
let times: number[] = [];

export async function load(blobs: Blobs, precision: Precision): Promise<void> {
  model = await loadLlama(filesOf(blobs), { precision });
}

function* timed(tokens: Iterable<number>): Generator<number> {
  for (const token of tokens) {
    times.push(performance.now());
    yield token;
  }
}

export function begin(message: string, settings: Generation): void {
  pieces?.return(undefined);
  cache.dispose();
  times = [];
  prompt = chatPrompt(model, message);
  const room = model.config.contextLength - (settings.maxTokens ?? 0);
  if (prompt.length > room)
    throw new Problem(`The message is too long: it has ${count(prompt.length)} tokens, and ${count(room)} fit.`);
  pieces = decodeStream(model.tokenizer, timed(generateTokens(model, prompt, settings, cache)));
}

/** Reads more of the prompt, and gives the share that is read; or nothing, once `next` can take the rest. */
export function read(): number | undefined {
  if (prompt.length - cache.length <= TOKENS_PER_CALL) return undefined;
  model.forward(prompt.slice(cache.length, cache.length + TOKENS_PER_CALL), cache).dispose();
  return cache.length / prompt.length;
}

/** The next piece of the reply, if there is one. The rate leaves out the reading of the prompt. */
export function next() {
  const piece = pieces?.next();
  if (!piece || piece.done) return undefined;
  const tokens = times.length;
  return {
    text: piece.value,
    tokens,
    perSecond: tokens > 1 ? (1000 * (tokens - 1)) / (times[tokens - 1] - times[0]) : undefined,
  };
}
