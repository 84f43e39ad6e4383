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

/** The tokens that follow a prompt, each computed when it is asked for. `cache` may hold the start of the prompt. */
export function* generateTokens(
  model: Llama,
  prompt: readonly number[],
  { maxTokens = 256, ...sampling }: Generation = {},
  cache = new KeyValueCache(),
): Generator<number> {
  if (prompt.length === 0) throw new RangeError("the prompt is empty");
  const { contextLength, endTokens } = model.config;
  if (prompt.length > contextLength)
    throw new RangeError(`the prompt has ${prompt.length} tokens, and the model takes ${contextLength}`);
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

/** The most tokens that one character takes. */
const CHARACTER_TOKENS = 4;

/**
 * The text that tokens add to those `before`, piece by piece. Each is decoded after the piece before it, since some
 * tokenizers drop the space that begins a text. A character that spans several tokens waits until it is whole.
 */
export function* decodeStream(
  tokenizer: Tokenizer,
  tokens: Iterable<number>,
  before: readonly number[] = [],
): Generator<string> {
  const decode = (ids: number[]) =>
    ids.length > 0 ? tokenizer.decode(ids, { clean_up_tokenization_spaces: false }) : "";
  let context = before.slice(-CHARACTER_TOKENS);
  let pending: number[] = [];
  const added = () => decode([...context, ...pending]).slice(decode(context).length);
  for (const token of tokens) {
    pending.push(token);
    const text = added();
    if (text.endsWith("\ufffd")) continue;
    yield text;
    [context, pending] = [pending, []];
  }
  if (pending.length > 0) yield added();
}

/** The text that follows a prompt, piece by piece. */
export function generate(model: Llama, prompt: string, settings?: Generation): Generator<string> {
  const { ids } = model.tokenizer.encode(prompt);
  return decodeStream(model.tokenizer, generateTokens(model, ids, settings), ids);
}

/** The tokens of a user's message in the model's own chat format, up to where the reply begins. */
export const chatPrompt = (model: Llama, message: string): number[] =>
  model.tokenizer.encode(model.chatFormat(message), { add_special_tokens: false }).ids;

/** The exponential of the mean loss of each token given those before it. A long text starts afresh every `window`. */
export function perplexity(model: Llama, text: string, window = 2048): number {
  const { ids } = model.tokenizer.encode(text);
  if (ids.length < 2) throw new RangeError("the text must have two tokens or more");
  const cache = new KeyValueCache();
  let loss = 0;
  try {
    const most = Math.min(window, model.config.contextLength);
    const chunk = Math.min(CHUNK_TOKENS, most);
    for (let start = 0; start < ids.length - 1; start += chunk) {
      if (cache.length + chunk > most) cache.dispose();
      const targets = Int32Array.from(ids.slice(start + 1, start + 1 + chunk));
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
