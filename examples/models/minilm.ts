// Sentence embeddings: a BERT encoder, the mean over its tokens, and unit length.
import { cat, scope, type Tensor, tensor, zeros } from "smolder-tensor";
import { loadSafetensors } from "smolder-tensor/io";
import { type LoadSettings, type ModelFiles, readJson } from "./files.js";
import { loadTokenizer, type Tokenizer } from "./tokenizer.js";
import { type Precision, project, Weights } from "./weights.js";

export const MINILM_REPO = "sentence-transformers/all-MiniLM-L6-v2";

interface Config {
  hidden_size: number;
  num_hidden_layers: number;
  num_attention_heads: number;
  layer_norm_eps: number;
}

/** What the model was trained on. Longer texts are cut. */
const MOST_TOKENS = 256;
/** Enough rows for a product to run at full speed, and few enough for its result to stay in the cache. */
const BATCH_TOKENS = 256;

function parametersOf(weights: Weights, config: Config) {
  const norm = (name: string) => ({
    weight: weights.float32(`${name}.LayerNorm.weight`),
    bias: weights.float32(`${name}.LayerNorm.bias`),
    eps: config.layer_norm_eps,
  });
  return {
    words: weights.table("embeddings.word_embeddings.weight"),
    // Every token is of type 0, so that embedding joins the positions.
    positions: weights.derive(
      ["embeddings.position_embeddings.weight", "embeddings.token_type_embeddings.weight"],
      (positions, types) => positions.cast("float32").add(types.slice(0)),
    ),
    inputNorm: norm("embeddings"),
    layers: Array.from({ length: config.num_hidden_layers }, (_, index) => {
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
    private readonly config: Config,
    private readonly tokenizer: Tokenizer,
    private readonly weights: Weights,
  ) {
    this.parameters = weights.build(() => parametersOf(weights, config));
  }

  static async load(
    files: ModelFiles,
    { precision, ...settings }: LoadSettings & { precision?: Precision } = {},
  ): Promise<MiniLM> {
    const config = await readJson<Config>(files, "config.json");
    const tokenizer = await loadTokenizer(files);
    const { tensors } = await loadSafetensors(await files("model.safetensors"), settings);
    return new MiniLM(config, tokenizer, new Weights(tensors, precision));
  }

  tokenize(text: string): number[] {
    const { ids } = this.tokenizer.encode(text);
    return ids.length > MOST_TOKENS ? [...ids.slice(0, MOST_TOKENS - 1), ...ids.slice(-1)] : ids;
  }

  /** One row of unit length for each text, so that a product of two rows is their cosine. */
  embed(texts: readonly string[]): Tensor {
    return this.embedTokens(texts.map((text) => this.tokenize(text)));
  }

  embedTokens(sentences: number[][]): Tensor {
    if (sentences.length === 0) return zeros([0, this.config.hidden_size]);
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
    const places = sentences.flatMap((ids) => [...ids.keys()]);
    let x = lookUp(places, positions).add(lookUp(sentences.flat(), words)).layerNorm(inputNorm);
    for (const { queryKeyValue, mix, mixNorm, up, down, downNorm } of layers) {
      const input = x;
      x = scope(() => {
        const attended = this.attend(project(input, queryKeyValue), runs);
        const mixed = project(attended, mix)[0].add(input).layerNorm(mixNorm);
        return project(project(mixed, up)[0].gelu(), down)[0].add(mixed).layerNorm(downNorm);
      });
      input.dispose();
    }
    return cat(runs.map((run) => sentencesOf(x, run).mean(1))).normalize();
  }

  private attend(queryKeyValue: Tensor[], runs: Run[]): Tensor {
    const heads = this.config.num_attention_heads;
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
