import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { modelFiles } from "../../examples/hub.ts";
import { chatPrompt, decodeStream, generateTokens, perplexity, sample } from "../../examples/models/generation.ts";
import { KeyValueCache } from "../../examples/models/llama.ts";
import { LLAMA_REPO, loadLlama, loadLlamaGguf } from "../../examples/models/llama-files.ts";
import { loadTokenizer } from "../../examples/models/tokenizer.ts";
import { assertClose } from "../support/check.js";
import { manualSeed, memory, tensor } from "../support/lib.js";
import { dataPath, expectedOf, unpack } from "./support.js";

const expected = expectedOf("llama");
const story = readFileSync(dataPath("ferry.txt"), "utf8");
const files = modelFiles(LLAMA_REPO);

test("greedy float output equals PyTorch's for 50 tokens, and so does the perplexity", async () => {
  const before = memory().tensors;
  const model = await loadLlama(files);
  const prompt = chatPrompt(model, expected.message);
  assert.deepEqual(prompt, expected.prompt);
  const reply = [...generateTokens(model, prompt, { temperature: 0, maxTokens: 50 })];
  assert.deepEqual(reply, expected.reply);
  assert.equal([...decodeStream(model.tokenizer, reply)].join(""), expected.replyText);
  assertClose([perplexity(model, story)], [expected.perplexity], 1e-4);
  for (const _ of generateTokens(model, prompt)) break;
  model.dispose();
  assert.equal(memory().tensors, before);
});

for (const [precision, most] of [
  ["int8", 1.02],
  ["int4", 1.5],
]) {
  test(`the perplexity in ${precision} is within ${most} times the float one`, async (t) => {
    const model = await loadLlama(files, { precision });
    const ratio = perplexity(model, story) / expected.perplexity;
    t.diagnostic(`ratio ${ratio}`);
    assert.ok(ratio < most && ratio > 0.98, `ratio ${ratio}`);
    model.dispose();
  });
}

test("a small quantized GGUF gives the tokens and logits that transformers gets from it", async () => {
  const { text, tokens, logits } = expectedOf("gguf");
  const model = await loadLlamaGguf(new URL("expected/small.gguf", import.meta.url));
  assert.deepEqual(model.tokenizer.encode(text).ids, tokens);
  assert.equal(model.tokenizer.decode(tokens), text);
  assert.equal(model.chatFormat("Hi"), "<|im_start|>Hi<|im_end|>");
  const cache = new KeyValueCache();
  model.forward(tokens.slice(0, -1), cache);
  const [got, want] = [model.forward(tokens.slice(-1), cache).slice(0), tensor(unpack(logits))];
  assert.ok(got.sub(want).norm().item() < 0.02 * want.norm().item());
});

test("sampling draws from the top k, then the top p, in proportion", () => {
  const logits = tensor([0.1, 0.4, 0.05, 0.3, 0.15]).log();
  const shares = (settings) => {
    manualSeed(1);
    const counts = [0, 0, 0, 0, 0];
    for (let i = 0; i < 4000; i++)
      counts[sample(logits, { temperature: 1, topK: 9, topP: 1, ...settings })] += 1 / 4000;
    return counts;
  };
  assertClose(shares({}), [0.1, 0.4, 0.05, 0.3, 0.15], 0.025);
  assertClose(shares({ topK: 3 }), [0, 0.4 / 0.85, 0, 0.3 / 0.85, 0.15 / 0.85], 0.025);
  assertClose(shares({ topP: 0.6 }), [0, 4 / 7, 0, 3 / 7, 0], 0.025);
  assertClose(shares({ topK: 2, temperature: 0.5 }), [0, 16 / 25, 0, 9 / 25, 0], 0.025);
  assertClose(shares({ topP: 0 }), [0, 1, 0, 0, 0], 1e-9);
});

test("streamed text never splits a character", async () => {
  const tokenizer = await loadTokenizer(files);
  const text = "naïve 🦩 名前 , it 's";
  const pieces = [...decodeStream(tokenizer, tokenizer.encode(text).ids)];
  assert.equal(pieces.join(""), text);
  assert.ok(pieces.length > 3);
});
