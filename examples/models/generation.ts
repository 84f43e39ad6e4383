// What to do with a language model: sample from it, and score a text.
import { scope, type Tensor, tensor } from "smolder-tensor";
import { KeyValueCache, type Llama } from "./llama.js";
import type { Tokenizer } from "./tokenizer.js";

export interface Sampling {
  /** 0 always takes the likeliest token. */
  temperature?: number;
  /** Only the likeliest so many tokens are drawn from, */
  topK?: number;
  /** and of those, the fewest whose probabilities add up to this. */
  topP?: number;
}

export interface Generation extends Sampling {
  maxTokens?: number;
}

/** A long text is read this many tokens at a time, which bounds the memory. */
const CHUNK_TOKENS = 256;

/** Draws a token from a vector of logits. `manualSeed` makes it repeatable. */
export function sample(logits: Tensor, { temperature = 0.7, topK = 40, topP = 0.9 }: Sampling = {}): number {
  return scope(() => {
    if (temperature === 0) return logits.argmax(0).item();
    const { values, indices } = logits.topk(Math.min(topK, logits.size));
    const probabilities = values.div(temperature).softmax();
    const count = Math.min(probabilities.cumsum(0).lt(topP).sum().item() + 1, values.size);
    return indices.slice(probabilities.narrow(0, 0, count).multinomial(1).item()).item();
  });
}

/** The tokens that follow a prompt, each computed when it is asked for. */
export function* generateTokens(
  model: Llama,
  prompt: readonly number[],
  { maxTokens = 256, ...sampling }: Generation = {},
): Generator<number> {
  if (prompt.length === 0) throw new RangeError("the prompt is empty");
  const { contextLength, endTokens } = model.config;
  if (prompt.length > contextLength)
    throw new RangeError(`the prompt has ${prompt.length} tokens, and the model takes ${contextLength}`);
  const cache = new KeyValueCache();
  try {
    while (prompt.length - cache.length > CHUNK_TOKENS) {
      model.forward(prompt.slice(cache.length, cache.length + CHUNK_TOKENS), cache).dispose();
    }
    let unread = prompt.slice(cache.length);
    for (let count = 0; count < maxTokens && cache.length < contextLength; count++) {
      const token = scope(() => sample(model.forward(unread, cache).slice(0), sampling));
      if (endTokens.includes(token)) return;
      yield token;
      unread = [token];
    }
  } finally {
    cache.dispose();
  }
}

/** The text of tokens, piece by piece. A character that spans several tokens waits until it is whole. */
export function* decodeStream(tokenizer: Tokenizer, tokens: Iterable<number>): Generator<string> {
  let pending: number[] = [];
  for (const token of tokens) {
    pending.push(token);
    const text = tokenizer.decode(pending);
    if (text.endsWith("\ufffd")) continue;
    yield text;
    pending = [];
  }
  if (pending.length > 0) yield tokenizer.decode(pending);
}

/** The text that follows a prompt, piece by piece. */
export const generate = (model: Llama, prompt: string, settings?: Generation): Generator<string> =>
  decodeStream(model.tokenizer, generateTokens(model, model.tokenizer.encode(prompt).ids, settings));

const SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";

/** A user's message as SmolLM2's instruct models expect it, up to where the reply begins. */
export const chatPrompt = (message: string, system = SYSTEM): string =>
  `<|im_start|>system\n${system}<|im_end|>\n<|im_start|>user\n${message}<|im_end|>\n<|im_start|>assistant\n`;

/** The exponential of the mean loss of each token given those before it. A long text starts afresh every `window`. */
export function perplexity(model: Llama, text: string, window = 2048): number {
  const { ids } = model.tokenizer.encode(text);
  if (ids.length < 2) throw new RangeError("the text must have two tokens or more");
  const cache = new KeyValueCache();
  let loss = 0;
  try {
    for (let start = 0; start < ids.length - 1; start += CHUNK_TOKENS) {
      if (cache.length + CHUNK_TOKENS > Math.min(window, model.config.contextLength)) cache.dispose();
      const targets = Int32Array.from(ids.slice(start + 1, start + 1 + CHUNK_TOKENS));
      loss += scope(() => {
        const logits = model.forward(ids.slice(start, start + targets.length), cache, targets.length);
        return logits.crossEntropy(tensor(targets), { reduction: "sum" }).item();
      });
    }
  } finally {
    cache.dispose();
  }
  return Math.exp(loss / (ids.length - 1));
}
