// Loads a Llama from Hugging Face's files or from llama.cpp's. They differ in names, and in rope's pairs.
import { loadGguf, loadSafetensors, type Source } from "smolder-tensor/io";
import { type LoadSettings, type ModelFiles, readJson } from "./files.js";
import { Llama, type LlamaConfig, type LlamaParameters } from "./llama.js";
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

function parametersOf(weights: Weights, names: typeof HUB_NAMES, layerCount: number): LlamaParameters {
  return weights.build(() => {
    const embedding = weights.table(`${names.embedding}.weight`);
    const output = `${names.output}.weight`;
    const layers = Array.from({ length: layerCount }, (_, index) => {
      const norm = (name: string) => weights.float32(`${names.layer}.${index}.${name}.weight`);
      const projection = (parts: string[]) =>
        weights.projection(parts.map((name) => `${names.layer}.${index}.${name}`));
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
    return { embedding, layers, outputNorm, output: weights.has(output) ? weights.table(output) : embedding };
  });
}

interface HubConfig {
  model_type: string;
  hidden_size: number;
  head_dim?: number;
  num_hidden_layers: number;
  num_attention_heads: number;
  rms_norm_eps: number;
  rope_theta?: number;
  rope_scaling?: object | null;
  rope_parameters?: { rope_theta: number; rope_type: string };
  max_position_embeddings: number;
  eos_token_id: number | number[];
}

const DEFAULT_ROPE_BASE = 10000;

function requirePlainLlama(architecture: unknown, isRopeScaled: boolean): void {
  if (architecture !== "llama")
    throw new Error(`the architecture is ${architecture}, and this example runs only llama`);
  if (isRopeScaled) throw new Error("the model scales its rotary positions, which this example does not do");
}

/** "float" keeps the file's dtype, and computes in `float32`. */
export async function loadLlama(files: ModelFiles, { precision, ...settings }: Settings = {}): Promise<Llama> {
  const hub = await readJson<HubConfig>(files, "config.json");
  requirePlainLlama(hub.model_type, !!hub.rope_scaling || (hub.rope_parameters?.rope_type ?? "default") !== "default");
  const config: LlamaConfig = {
    headSize: hub.head_dim ?? hub.hidden_size / hub.num_attention_heads,
    normEps: hub.rms_norm_eps,
    rope: { base: hub.rope_theta ?? hub.rope_parameters?.rope_theta ?? DEFAULT_ROPE_BASE, interleaved: false },
    contextLength: hub.max_position_embeddings,
    endTokens: [hub.eos_token_id].flat(),
  };
  const tokenizer = await loadTokenizer(files);
  const { tensors } = await loadSafetensors(await files("model.safetensors"), settings);
  const weights = new Weights(tensors, precision);
  return new Llama(config, tokenizer, parametersOf(weights, HUB_NAMES, hub.num_hidden_layers), weights);
}

/** `precision` applies to the file's float weights. Its quantized ones are used as they are. */
export async function loadLlamaGguf(source: Source, { precision, ...settings }: Settings = {}): Promise<Llama> {
  const { tensors, metadata } = await loadGguf(source, settings);
  const weights = new Weights(tensors, precision);
  const isRopeScaled = weights.has("rope_freqs.weight") || (metadata["llama.rope.scaling.type"] ?? "none") !== "none";
  requirePlainLlama(metadata["general.architecture"], isRopeScaled);
  const field = (name: string) => metadata[`llama.${name}`] as number;
  const config: LlamaConfig = {
    headSize: field("attention.key_length") ?? field("embedding_length") / field("attention.head_count"),
    normEps: field("attention.layer_norm_rms_epsilon"),
    // llama.cpp reorders the rows of the query and key weights, so that each pair lies side by side.
    rope: { base: field("rope.freq_base") ?? DEFAULT_ROPE_BASE, interleaved: true },
    contextLength: field("context_length"),
    endTokens: [metadata["tokenizer.ggml.eos_token_id"] as number],
  };
  return new Llama(config, tokenizerOfGguf(metadata), parametersOf(weights, GGUF_NAMES, field("block_count")), weights);
}
