// A decoder of the Llama family, such as SmolLM2. llama-files.ts loads one.
import { arange, cat, scope, type Tensor, tensor } from "smolder-tensor";
import type { ChatFormat } from "./chat.js";
import type { Activation } from "./config.js";
import type { Tokenizer } from "./tokenizer.js";
import { type Projection, project, type Weights } from "./weights.js";

export interface LlamaConfig {
  layerCount: number;
  headSize: number;
  normEps: number;
  activation: Activation;
  /** `frequencies`, one for each pair of features, take the place of those that `base` gives. */
  rope: { base: number; interleaved: boolean; frequencies?: number[] };
  /** How many tokens each attends to, itself included, if not to all before it. */
  window?: number;
  contextLength: number;
  /** The tokens that end a reply. */
  endTokens: number[];
}

export interface Layer {
  attentionNorm: Tensor;
  queryKeyValue: Projection;
  mix: Projection;
  feedNorm: Tensor;
  gateUp: Projection;
  down: Projection;
}

export interface LlamaParameters {
  embedding: Tensor;
  layers: Layer[];
  outputNorm: Tensor;
  output: Tensor;
}

/**
 * The keys and values of the tokens so far, so that a new token computes one row. Tensors are immutable, so adding
 * the row copies the rest. Attention must read them all anyway, and then finds the copy in the CPU's cache: keeping
 * the rows in pieces, to save that copy, is slower.
 */
export class KeyValueCache {
  length = 0;
  /** `[1, head, position, feature]` */
  private readonly tensors: Tensor[] = [];

  append(slot: number, rows: Tensor): Tensor {
    const before = this.tensors[slot];
    this.tensors[slot] = cat(before ? [before, rows] : [rows.contiguous()], 2).keep();
    before?.dispose();
    return this.tensors[slot];
  }

  /** Empties it. */
  dispose(): void {
    for (const kept of this.tensors.splice(0)) kept.dispose();
    this.length = 0;
  }
}

const lastRows = (x: Tensor, count: number): Tensor => (count < x.shape[0] ? x.slice([-count]) : x);

/** Rotates `[1, head, position, feature]`, whose first row is at `offset`. */
function rotate(x: Tensor, offset: number, { base, interleaved, frequencies }: LlamaConfig["rope"]): Tensor {
  if (!frequencies) return x.rope({ base, interleaved, offset });
  // Each pair becomes a row of its own, with its angle for a position. Queries and keys are reordered alike.
  const [, heads, rows] = x.shape;
  const pairs = interleaved ? x.reshape([heads, rows, -1, 2]) : x.reshape([heads, rows, 2, -1]).swapDims(2, 3);
  const positions = arange(offset, offset + rows)
    .reshape([1, rows, 1])
    .mul(tensor(frequencies));
  return pairs.rope({ positions }).reshape(x.shape);
}

/** Shows each of the last `rows` positions before `end` the keys that are fewer than `window` behind it. */
const windowMask = (rows: number, end: number, window: number): Tensor =>
  arange(end - rows, end)
    .unsqueeze(1)
    .sub(arange(0, end))
    .lt(window);

export class Llama {
  constructor(
    readonly config: LlamaConfig,
    readonly tokenizer: Tokenizer,
    readonly chatFormat: ChatFormat,
    private readonly parameters: LlamaParameters,
    private readonly weights: Weights,
  ) {}

  /** Reads tokens that follow those in the cache, and gives the logits after the last `count` of them. */
  forward(tokens: readonly number[], cache: KeyValueCache, count = 1): Tensor {
    const { embedding, layers, outputNorm, output } = this.parameters;
    const { activation, contextLength, normEps: eps } = this.config;
    const length = cache.length + tokens.length;
    if (length > contextLength)
      throw new RangeError(`the text has ${length} tokens, and the model takes ${contextLength}`);
    return scope(() => {
      let x = tensor(Int32Array.from(tokens)).embedding(embedding).cast("float32");
      for (const [index, layer] of layers.entries()) {
        const input = x;
        // Past the last layer's keys and values, only the rows that give logits matter.
        const rows = index === layers.length - 1 ? count : tokens.length;
        x = scope(() => {
          const attended = this.attend(input.rmsNorm({ weight: layer.attentionNorm, eps }), index, cache, rows);
          const mixed = project(attended, layer.mix)[0].add(lastRows(input, rows));
          const [gate, up] = project(mixed.rmsNorm({ weight: layer.feedNorm, eps }), layer.gateUp);
          return project(activation(gate).mul(up), layer.down)[0].add(mixed);
        });
        input.dispose();
      }
      cache.length = length;
      return x.rmsNorm({ weight: outputNorm, eps }).linear(output);
    });
  }

  private attend(x: Tensor, layer: number, cache: KeyValueCache, rows: number): Tensor {
    const { headSize, rope, window } = this.config;
    const [query, key, value] = project(x, this.parameters.layers[layer].queryKeyValue);
    const byHead = (part: Tensor) => part.reshape([1, part.shape[0], -1, headSize]).swapDims(1, 2);
    const end = cache.length + x.shape[0];
    const rotated = (part: Tensor) => rotate(byHead(part), end - part.shape[0], rope);
    const keys = cache.append(2 * layer, rotated(key));
    const values = cache.append(2 * layer + 1, byHead(value));
    const mask = window && end > window ? windowMask(rows, end, window) : undefined;
    const attended = rotated(lastRows(query, rows)).attention(keys, values, { causal: true, mask });
    return attended.swapDims(1, 2).reshape([rows, -1]);
  }

  dispose(): void {
    this.weights.dispose();
  }
}
