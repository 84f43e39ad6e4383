// Loads a Llama from Hugging Face's files or from llama.cpp's. They differ in names, and in rope's pairs.
import { loadGguf, type Source } from "smolder-tensor/io";
import { chatFormatOfGguf, loadChatFormat } from "./chat.js";
import { type LoadSettings, loadTensors, type ModelFiles, readConfig, readOptionalConfig } from "./files.js";
import { Llama, type LlamaParameters } from "./llama.js";
import { configOfGguf, configOfHub } from "./llama-config.js";
import { loadTokenizer, tokenizerOfGguf } from "./tokenizer.js";
import { type Precision, Weights } from "./weights.js";

export const LLAMA_REPO = "HuggingFaceTB/SmolLM2-135M-Instruct";

type Settings = LoadSettings & { precision?: Precision };

const HUB_NAMES = {
  embedding: "model.embed_tokens",
  layer: "model.layers",
  attentionNorm: "input_layernorm",
  queryKeyValue: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
  mix: ["self_attn.o_proj"],
  feedNorm: "post_attention_layernorm",
  gateUp: ["mlp.gate_proj", "mlp.up_proj"],
  down: ["mlp.down_proj"],
  outputNorm: "model.norm",
  output: "lm_head",
};

const GGUF_NAMES: typeof HUB_NAMES = {
  embedding: "token_embd",
  layer: "blk",
  attentionNorm: "attn_norm",
  queryKeyValue: ["attn_q", "attn_k", "attn_v"],
  mix: ["attn_output"],
  feedNorm: "ffn_norm",
  gateUp: ["ffn_gate", "ffn_up"],
  down: ["ffn_down"],
  outputNorm: "output_norm",
  output: "output",
};

/** Older files keep rope's frequencies, and a file may keep an output weight that is tied all the same. */
const SPARE = /rotary_emb\.inv_freq$|^lm_head\.weight$/;

function parametersOf(weights: Weights, names: typeof HUB_NAMES, layerCount: number, isTied: boolean): LlamaParameters {
  const embedding = weights.table(`${names.embedding}.weight`);
  const layers = Array.from({ length: layerCount }, (_, index) => {
    const norm = (name: string) => weights.float32(`${names.layer}.${index}.${name}.weight`);
    const projection = (parts: string[]) => weights.projection(parts.map((name) => `${names.layer}.${index}.${name}`));
    return {
      attentionNorm: norm(names.attentionNorm),
      queryKeyValue: projection(names.queryKeyValue),
      mix: projection(names.mix),
      feedNorm: norm(names.feedNorm),
      gateUp: projection(names.gateUp),
      down: projection(names.down),
    };
  });
  const outputNorm = weights.float32(`${names.outputNorm}.weight`);
  return { embedding, layers, outputNorm, output: isTied ? embedding : weights.table(`${names.output}.weight`) };
}

/** "float" keeps the file's dtype, and computes in `float32`. */
export async function loadLlama(files: ModelFiles, { precision, ...settings }: Settings = {}): Promise<Llama> {
  const hub = await readConfig(files);
  const config = configOfHub(hub, await readOptionalConfig(files, "generation_config.json"));
  const isTied = hub.flag("tie_word_embeddings");
  const [tokenizer, chatFormat] = [await loadTokenizer(files), await loadChatFormat(files)];
  const weights = new Weights(await loadTensors(files, settings), precision);
  const parameters = weights.build(SPARE, () => parametersOf(weights, HUB_NAMES, config.layerCount, isTied));
  return new Llama(config, tokenizer, chatFormat, parameters, weights);
}

/** `precision` applies to the file's float weights. Its quantized ones are used as they are. */
export async function loadLlamaGguf(source: Source, { precision, ...settings }: Settings = {}): Promise<Llama> {
  const { tensors, metadata } = await loadGguf(source, settings);
  const weights = new Weights(tensors, precision);
  return weights.build(SPARE, () => {
    const [config, tokenizer] = [configOfGguf(metadata), tokenizerOfGguf(metadata)];
    const parameters = parametersOf(weights, GGUF_NAMES, config.layerCount, !weights.has("output.weight"));
    return new Llama(config, tokenizer, chatFormatOfGguf(metadata), parameters, weights);
  });
}
