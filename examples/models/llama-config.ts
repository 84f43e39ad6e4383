// A Llama's settings, from Hugging Face's config.json or from GGUF metadata. The defaults are transformers'.
import { Config } from "./config.js";
import type { LlamaConfig } from "./llama.js";

const DEFAULT_ROPE_BASE = 10000;

/** These differ only in biases, which the weights show, and in the window of attention. */
const CONTEXT_LENGTHS = { llama: 2048, mistral: 131072, qwen2: 32768 };
const MISTRAL_WINDOW = 4096;

/** The angle by which each pair of features turns from one position to the next, if the model stretches them. */
function scaledFrequencies(rope: Config, base: number, headSize: number): number[] | undefined {
  const kind = rope.choice(
    rope.get("rope_type") || !rope.get("type") ? "rope_type" : "type",
    ["default", "linear", "llama3"],
    "default",
  );
  if (kind === "default") return undefined;
  const factor = rope.number("factor");
  const frequencies = Array.from({ length: headSize / 2 }, (_, pair) => base ** ((-2 * pair) / headSize));
  if (kind === "linear") return frequencies.map((frequency) => frequency / factor);
  // Pairs that turned few times over the first context are slowed in full, and those that turned often not at all.
  const [few, many] = [rope.number("low_freq_factor"), rope.number("high_freq_factor")];
  return frequencies.map((frequency) => {
    const turns = (rope.number("original_max_position_embeddings") * frequency) / (2 * Math.PI);
    const kept = Math.min(Math.max((turns - few) / (many - few), 0), 1);
    return frequency * (kept + (1 - kept) / factor);
  });
}

function tokensOf(config: Config, name: string): number[] {
  const tokens = [config.get(name) ?? []].flat();
  return tokens.every(Number.isInteger) ? (tokens as number[]) : config.refuse(name, "needs the numbers of tokens");
}

/** `generation` is generation_config.json. */
export function configOfHub(hub: Config, generation: Config): LlamaConfig {
  const family = hub.choice("model_type", ["llama", "mistral", "qwen2"] as const);
  hub.requireNeutral({ quantization_config: undefined, partial_rotary_factor: 1, use_sliding_window: false });
  const rope = hub.section(hub.get("rope_scaling") ? "rope_scaling" : "rope_parameters");
  rope.requireNeutral({ partial_rotary_factor: 1 });
  const headSize = hub.number("head_dim", hub.number("hidden_size") / hub.number("num_attention_heads"));
  const base = rope.number("rope_theta", hub.number("rope_theta", DEFAULT_ROPE_BASE));
  const hasWindow = family === "mistral" && !hub.isNull("sliding_window");
  return {
    layerCount: hub.number("num_hidden_layers"),
    headSize,
    normEps: hub.number("rms_norm_eps", 1e-6),
    activation: hub.activation("silu"),
    rope: { base, interleaved: false, frequencies: scaledFrequencies(rope, base, headSize) },
    window: hasWindow ? hub.number("sliding_window", MISTRAL_WINDOW) : undefined,
    contextLength: hub.number("max_position_embeddings", CONTEXT_LENGTHS[family]),
    endTokens: tokensOf(generation.get("eos_token_id") === undefined ? hub : generation, "eos_token_id"),
  };
}

export function configOfGguf(metadata: Record<string, unknown>): LlamaConfig {
  const gguf = new Config("the GGUF metadata", metadata);
  gguf.choice("general.architecture", ["llama"]);
  const number = (name: string, fallback?: number) => gguf.number(`llama.${name}`, fallback);
  const headSize = number("attention.key_length", number("embedding_length") / number("attention.head_count"));
  gguf.requireNeutral({
    "llama.expert_count": 0,
    "llama.attention.causal": true,
    "llama.attention.sliding_window": 0,
    "llama.attention.value_length": headSize,
    "llama.rope.dimension_count": headSize,
    "llama.rope.scale_linear": 1,
    "llama.rope.scaling.type": "none",
    "llama.rope.scaling.factor": 1,
  });
  return {
    layerCount: number("block_count"),
    headSize,
    normEps: number("attention.layer_norm_rms_epsilon"),
    activation: (x) => x.silu(),
    // llama.cpp reorders the rows of the query and key weights, so that each pair lies side by side.
    rope: { base: number("rope.freq_base", DEFAULT_ROPE_BASE), interleaved: true },
    contextLength: number("context_length"),
    endTokens: ["eos", "eot", "eom"].flatMap((kind) => tokensOf(gguf, `tokenizer.ggml.${kind}_token_id`)),
  };
}
