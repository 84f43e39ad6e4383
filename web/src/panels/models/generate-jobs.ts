import { init, manualSeed } from "smolder-tensor";
import { chatPrompt, decodeStream, type Generation, generateTokens } from "../../../../examples/models/generation.js";
import type { Llama } from "../../../../examples/models/llama.js";
import { loadLlama } from "../../../../examples/models/llama-files.js";
import type { Precision } from "../../../../examples/models/weights.js";
import { filesOf } from "./blob-files.js";
import type { Blobs } from "./files.js";

await init();
manualSeed(Date.now() % 2 ** 31);

let model: Llama;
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
  // This frees the keys and values of a reply that was stopped.
  pieces?.return(undefined);
  times = [];
  const prompt = chatPrompt(model, message);
  pieces = decodeStream(model.tokenizer, timed(generateTokens(model, prompt, settings)));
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
