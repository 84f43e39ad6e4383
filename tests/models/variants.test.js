// Each setting of a model is followed as its reference implementation does, or refused by name. See variants.py.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import { chatPrompt, decodeStream } from "../../examples/models/generation.ts";
import { KeyValueCache } from "../../examples/models/llama.ts";
import { configOfGguf } from "../../examples/models/llama-config.ts";
import { loadLlama } from "../../examples/models/llama-files.ts";
import { MiniLM } from "../../examples/models/minilm.ts";
import { ResNet } from "../../examples/models/resnet.ts";
import { assertClose } from "../support/check.js";
import { arange, memory, ones } from "../support/lib.js";
import { expectedOf, unpack } from "./support.js";

async function familyOf(name) {
  const { files, variants } = expectedOf(`variants/${name}`);
  const { tensors } = await loadSafetensors(new URL(`expected/variants/${name}.safetensors`, import.meta.url));
  /** A file's change is null to remove it, fields to replace, or its whole content. */
  function filesOf({ files: changes = {}, omit = "^$", rename = (key) => key, extra }) {
    const kept = Object.entries(tensors).filter(([key]) => !new RegExp(omit).test(key));
    const weights = saveSafetensors({ ...Object.fromEntries(kept.map(([key, t]) => [rename(key), t])), ...extra });
    const all = { ...files, "model.safetensors": weights };
    for (const [file, change] of Object.entries(changes))
      all[file] = change?.constructor === Object ? { ...all[file], ...change } : change;
    return async (file) => {
      if (!all[file]) return new Response(null, { status: 404 });
      return typeof all[file] === "string" || ArrayBuffer.isView(all[file])
        ? new Response(all[file])
        : Response.json(all[file]);
    };
  }
  return { files, variants, tensors, filesOf };
}

const [llama, encoder, resnet] = await Promise.all(["llama", "encoder", "resnet"].map(familyOf));
const extra = (name) => ({ extra: { [name]: ones([1]) } });
const config = (fields) => ({ files: { "config.json": fields } });

async function assertAllRefused(load, family, cases) {
  const before = memory().tensors;
  for (const [variant, cause] of cases) await assert.rejects(load(family.filesOf(variant)), cause);
  assert.equal(memory().tensors, before);
}

/** Those of the last two tokens, of which the last is read from the cache. */
function logitsOf(model, tokens) {
  const cache = new KeyValueCache();
  const steps = [tokens.slice(0, -1), tokens.slice(-1)];
  return steps.flatMap((step) => model.forward(step, cache).slice(0, [0, 24]).toArray());
}

for (const [name, variant] of Object.entries(llama.variants)) {
  test(`a decoder gives transformers' tokens and logits: ${name}`, async () => {
    const model = await loadLlama(llama.filesOf(variant));
    assert.deepEqual(model.tokenizer.encode(variant.text).ids, variant.tokens);
    assert.deepEqual(chatPrompt(model, " Hi "), variant.chat);
    assertClose(logitsOf(model, variant.tokens), [...unpack(variant.logits)], 2e-5);
  });
}

test("streamed text keeps its spaces with Llama 2's tokenizer, wherever the prompt ends", async () => {
  const { tokenizer } = await loadLlama(llama.filesOf(llama.variants.silu));
  const { text, tokens } = llama.variants["no first token"];
  assert.equal([...decodeStream(tokenizer, tokens)].join(""), text);
  for (let length = 1; length < tokens.length; length++) {
    const prompt = tokens.slice(0, length);
    const start = tokenizer.decode(prompt, { clean_up_tokenization_spaces: false });
    if (text.startsWith(start))
      assert.equal(start + [...decodeStream(tokenizer, tokens.slice(length), prompt)].join(""), text);
  }
});

test("a decoder loads from shards, and from the files of newer versions of transformers", async () => {
  const { tokens, logits } = llama.variants["linear rope"];
  const names = Object.keys(llama.tensors).filter((name) => !name.includes("bias"));
  const places = Object.fromEntries(names.map((name, i) => [name, `part${i % 2}`]));
  const shard = (file) =>
    saveSafetensors(
      Object.fromEntries(names.filter((name) => places[name] === file).map((name) => [name, llama.tensors[name]])),
    );
  const files = {
    "config.json": { rope_parameters: { rope_type: "linear", factor: 4, rope_theta: 500 } },
    "generation_config.json": { eos_token_id: [2, 7] },
    "chat_template.jinja": "Q: {{ messages[0].content }}",
    "model.safetensors": null,
    "model.safetensors.index.json": { weight_map: places },
    part0: shard("part0"),
    part1: shard("part1"),
  };
  const model = await loadLlama(llama.filesOf({ files }));
  assertClose(logitsOf(model, tokens), [...unpack(logits)], 2e-5);
  assert.deepEqual([model.config.endTokens, model.chatFormat("Hi")], [[2, 7], "Q: Hi"]);
  await assertAllRefused(loadLlama, llama, [[{ files: { ...files, part1: null } }, /no part1/]]);
});

test("a decoder that would run wrongly is refused by name", async () => {
  await assertAllRefused(loadLlama, llama, [
    [config({ model_type: "gemma" }), /model_type is "gemma"/],
    [config({ hidden_act: "mish" }), /hidden_act is "mish"/],
    [config({ rope_scaling: { rope_type: "yarn", factor: 4 } }), /"yarn"/],
    [config({ rope_scaling: { type: "dynamic", factor: 4 } }), /"dynamic"/],
    [config({ partial_rotary_factor: 0.5 }), /partial_rotary_factor/],
    [config({ model_type: "qwen2", use_sliding_window: true }), /use_sliding_window/],
    [config({ quantization_config: { quant_method: "fp8" } }), /quantization_config.*fp8/],
    [config({ rms_norm_eps: "1e-5" }), /rms_norm_eps is "1e-5"/],
    [config({ num_hidden_layers: 1 }), /have "model.layers.1/],
    [{ omit: "lm_head" }, /lack "lm_head.weight"/],
    [extra("model.layers.0.self_attn.q_norm.weight"), /q_norm/],
    [config(null), /no config.json/],
    [config('{"model_type": "llama",}'), /config.json is not JSON/],
  ]);
  const base = await loadLlama(llama.filesOf({ files: { "tokenizer_config.json": { chat_template: null } } }));
  assert.throws(() => chatPrompt(base, "Hi"), /no chat template.*--raw/);

  const sizes = { "general.architecture": "llama", "llama.embedding_length": 16, "llama.attention.head_count": 2 };
  for (const key of ["expert_count", "rope.dimension_count", "rope.scaling.factor", "attention.sliding_window"])
    assert.throws(() => configOfGguf({ ...sizes, [`llama.${key}`]: 4 }), new RegExp(`${key} is 4`));
});

const pretrained = (key) => `bert.${key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")}`;
const withHeads = { ...encoder.variants.bare, rename: pretrained, ...extra("cls.predictions.bias") };

for (const [name, variant] of Object.entries({ ...encoder.variants, "from pretraining": withHeads })) {
  test(`an encoder gives sentence-transformers' embeddings: ${name}`, async () => {
    const model = await MiniLM.load(encoder.filesOf(variant));
    assertClose([...model.embed(variant.texts).data()], [...unpack(variant.documents)], 1e-5);
    assertClose([...model.embed(variant.texts.slice(0, 1), "query").data()], [...unpack(variant.query)], 1e-5);
  });
}

test("an encoder that would run wrongly is refused by name", async () => {
  const dense = { path: "dense", type: "sentence_transformers.models.Dense" };
  const whole = (fields) => ({ "config_sentence_transformers.json": fields });
  await assertAllRefused(MiniLM.load, encoder, [
    [config({ model_type: "mpnet" }), /"mpnet"/],
    [config({ position_embedding_type: "relative_key" }), /"relative_key"/],
    [config({ is_decoder: true }), /is_decoder/],
    [{ files: { "modules.json": [...encoder.files["modules.json"], dense] } }, /Dense/],
    [{ files: { "pool/config.json": { pooling_mode_lasttoken: true } } }, /lasttoken/],
    [{ files: { "pool/config.json": null } }, /no pool\/config.json/],
    [{ files: whole({ similarity_fn_name: "dot" }) }, /"dot"/],
    [
      { files: { ...whole({ prompts: { query: "q" } }), "pool/config.json": { include_prompt: false } } },
      /include_prompt/,
    ],
    [extra("classifier.weight"), /classifier.weight/],
  ]);
});

test("a ResNeXt gives timm's logits, and other variants are refused by name", async () => {
  const model = await ResNet.load(resnet.filesOf({}));
  const image = arange(0, 3 * 64 * 64)
    .mul(37)
    .remainder(101)
    .div(50)
    .sub(1)
    .reshape([1, 3, 64, 64]);
  assertClose([...model.forward(image).data()], [...unpack(resnet.variants.resnext.logits)], 1e-4);
  assert.deepEqual([model.labels, model.interpolation], [[..."abcde"], "bilinear"]);
  const preprocessing = (fields) =>
    config({ pretrained_cfg: { ...resnet.files["config.json"].pretrained_cfg, ...fields } });
  await assertAllRefused(ResNet.load, resnet, [
    ...["resnetblur18", "resnet18d", "seresnet50", "resnet50_gn"].map((name) => [
      config({ architecture: name }),
      new RegExp(name),
    ]),
    [config({ global_pool: "max" }), /global_pool/],
    [config({ model_args: { act_layer: "silu" } }), /act_layer/],
    [preprocessing({ crop_mode: "squash" }), /squash/],
    [preprocessing({ input_size: [1, 64, 64] }), /input_size/],
    [extra("layer1.0.se.fc1.weight"), /se.fc1/],
  ]);
});
