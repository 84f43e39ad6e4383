// Sentence embeddings: a BERT or RoBERTa encoder, pooling over its tokens, and unit length.
import { cat, scope, type Tensor, tensor, zeros } from "smolder-tensor";
import type { Activation, Config } from "./config.js";
import { type LoadSettings, loadTensors, type ModelFiles, readConfig, readOptionalConfig } from "./files.js";
import { loadSentenceConfig, type Role, type SentenceConfig } from "./sentence-config.js";
import { loadTokenizer, type Tokenizer } from "./tokenizer.js";
import { type Precision, project, Weights } from "./weights.js";

export const MINILM_REPO = "sentence-transformers/all-MiniLM-L6-v2";

interface EncoderConfig {
  width: number;
  layerCount: number;
  headCount: number;
  normEps: number;
  activation: Activation;
  /** RoBERTa's positions count from just past this token's number. */
  padToken?: number;
  /** Longer texts are cut. */
  mostTokens: number;
}

function configOf(hub: Config, tokenizer: Config, sentence: SentenceConfig): EncoderConfig {
  const family = hub.choice("model_type", ["bert", "roberta", "xlm-roberta", "camembert"]);
  hub.requireNeutral({ position_embedding_type: "absolute", is_decoder: false, quantization_config: undefined });
  tokenizer.requireNeutral({ truncation_side: "right" });
  const padToken = family === "bert" ? undefined : hub.choice("pad_token_id", [0, 1, 2, 3], 1);
  const positions = hub.number("max_position_embeddings", 512) - (padToken === undefined ? 0 : padToken + 1);
  return {
    width: hub.number("hidden_size"),
    layerCount: hub.number("num_hidden_layers"),
    headCount: hub.number("num_attention_heads"),
    normEps: hub.number("layer_norm_eps", 1e-12),
    activation: hub.activation("gelu"),
    padToken,
    mostTokens: Math.min(positions, sentence.mostTokens ?? tokenizer.number("model_max_length", positions)),
  };
}

/** Checkpoints from pretraining keep the encoder under a prefix, and the oldest have other names in their norms. */
const plainName = (name: string): string =>
  name
    .replace(/^(bert|roberta)\./, "")
    .replace(/\.gamma$/, ".weight")
    .replace(/\.beta$/, ".bias");

/** The heads of pretraining, and tables of indices. */
const SPARE = /^(pooler|cls|lm_head)\.|_ids$/;

function positionsOf(ids: number[], padToken: number | undefined): number[] {
  if (padToken === undefined) return [...ids.keys()];
  let position = padToken;
  return ids.map((id) => (id === padToken ? padToken : ++position));
}

/** Enough rows for a product to run at full speed, and few enough for its result to stay in the cache. */
const BATCH_TOKENS = 256;

function parametersOf(weights: Weights, config: EncoderConfig) {
  const norm = (name: string) => ({
    weight: weights.float32(`${name}.LayerNorm.weight`),
    bias: weights.float32(`${name}.LayerNorm.bias`),
    eps: config.normEps,
  });
  return {
    words: weights.table("embeddings.word_embeddings.weight"),
    // Every token is of type 0, so that embedding joins the positions.
    positions: weights.derive(
      ["embeddings.position_embeddings.weight", "embeddings.token_type_embeddings.weight"],
      (positions, types) => positions.cast("float32").add(types.slice(0)),
    ),
    inputNorm: norm("embeddings"),
    layers: Array.from({ length: config.layerCount }, (_, index) => {
      const layer = `encoder.layer.${index}`;
      return {
        queryKeyValue: weights.projection(["query", "key", "value"].map((name) => `${layer}.attention.self.${name}`)),
        mix: weights.projection([`${layer}.attention.output.dense`]),
        mixNorm: norm(`${layer}.attention.output`),
        up: weights.projection([`${layer}.intermediate.dense`]),
        down: weights.projection([`${layer}.output.dense`]),
        downNorm: norm(`${layer}.output`),
      };
    }),
  };
}

/** Neighbouring sentences of one length, as rows of a batch's tokens. */
interface Run {
  start: number;
  count: number;
  length: number;
}

function runsOf(sentences: number[][]): Run[] {
  const runs: Run[] = [];
  let start = 0;
  for (const { length } of sentences) {
    const last = runs.at(-1);
    if (last?.length === length) last.count++;
    else runs.push({ start, count: 1, length });
    start += length;
  }
  return runs;
}

/** `[sentence, token, feature]` */
const sentencesOf = (x: Tensor, { start, count, length }: Run): Tensor =>
  x.narrow(0, start, count * length).reshape([count, length, -1]);

export class MiniLM {
  private readonly parameters: ReturnType<typeof parametersOf>;

  private constructor(
    private readonly config: EncoderConfig,
    private readonly sentence: SentenceConfig,
    private readonly tokenizer: Tokenizer,
    private readonly weights: Weights,
  ) {
    this.parameters = weights.build(SPARE, () => parametersOf(weights, config));
  }

  static async load(
    files: ModelFiles,
    { precision, ...settings }: LoadSettings & { precision?: Precision } = {},
  ): Promise<MiniLM> {
    const sentence = await loadSentenceConfig(files);
    const hub = await readConfig(sentence.files);
    const config = configOf(hub, await readOptionalConfig(sentence.files, "tokenizer_config.json"), sentence);
    const tokenizer = await loadTokenizer(sentence.files);
    const tensors = Object.entries(await loadTensors(sentence.files, settings));
    const named = Object.fromEntries(tensors.map(([name, weight]) => [plainName(name), weight]));
    return new MiniLM(config, sentence, tokenizer, new Weights(named, precision));
  }

  tokenize(text: string, role: Role = "document"): number[] {
    const { prompts, isLowerCased } = this.sentence;
    const { mostTokens } = this.config;
    const whole = (prompts[role] + text).trim();
    const { ids } = this.tokenizer.encode(isLowerCased ? whole.toLowerCase() : whole);
    return ids.length > mostTokens ? [...ids.slice(0, mostTokens - 1), ...ids.slice(-1)] : ids;
  }

  /** One row of unit length for each text, so that a product of two rows is their cosine. Some models mark a query. */
  embed(texts: readonly string[], role: Role = "document"): Tensor {
    return this.embedTokens(texts.map((text) => this.tokenize(text, role)));
  }

  embedTokens(sentences: number[][]): Tensor {
    if (sentences.length === 0) return zeros([0, this.config.width * this.sentence.poolings.length]);
    const order = [...sentences.keys()].sort((a, b) => sentences[a].length - sentences[b].length);
    const places = new Int32Array(order.length);
    const batches: number[][][] = [];
    let tokens = BATCH_TOKENS;
    for (const [place, index] of order.entries()) {
      places[index] = place;
      if (tokens >= BATCH_TOKENS) {
        batches.push([]);
        tokens = 0;
      }
      batches[batches.length - 1].push(sentences[index]);
      tokens += sentences[index].length;
    }
    return scope(() => cat(batches.map((batch) => scope(() => this.encode(batch)))).indexSelect(0, tensor(places)));
  }

  /** The sentences lie end to end, with no padding: only attention needs to know where each begins. */
  private encode(sentences: number[][]): Tensor {
    const { words, positions, inputNorm, layers } = this.parameters;
    const runs = runsOf(sentences);
    const lookUp = (indices: number[], table: Tensor) => tensor(Int32Array.from(indices)).embedding(table);
    const places = sentences.flatMap((ids) => positionsOf(ids, this.config.padToken));
    let x = lookUp(places, positions).add(lookUp(sentences.flat(), words)).layerNorm(inputNorm);
    for (const { queryKeyValue, mix, mixNorm, up, down, downNorm } of layers) {
      const input = x;
      x = scope(() => {
        const attended = this.attend(project(input, queryKeyValue), runs);
        const mixed = project(attended, mix)[0].add(input).layerNorm(mixNorm);
        return project(this.config.activation(project(mixed, up)[0]), down)[0]
          .add(mixed)
          .layerNorm(downNorm);
      });
      input.dispose();
    }
    const pooled = this.sentence.poolings.map((pool) => cat(runs.map((run) => pool(sentencesOf(x, run)))));
    return cat(pooled, 1).normalize();
  }

  private attend(queryKeyValue: Tensor[], runs: Run[]): Tensor {
    const heads = this.config.headCount;
    return cat(
      runs.map((run) => {
        const [query, key, value] = queryKeyValue.map((x) =>
          sentencesOf(x, run).reshape([run.count, run.length, heads, -1]).swapDims(1, 2),
        );
        return query
          .attention(key, value)
          .swapDims(1, 2)
          .reshape([run.count * run.length, -1]);
      }),
    );
  }

  dispose(): void {
    this.weights.dispose();
  }
}
