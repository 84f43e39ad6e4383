import { type Optional, type Options, requireTensor } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { ShapeError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { ones, where } from "../index.js";
import { widen } from "./halves.js";
import { constant, xavier } from "./initial.js";
import { Linear } from "./linear.js";
import { Module } from "./module.js";
import { fieldsOf } from "./registry.js";
import { inputOfRank, requireCounts, requireThat, requireWithin, withDefaults } from "./settings.js";

/** As in PyTorch's layers, `true` in a mask hides a position, and a float mask is added to the scores. */
export type AttentionMasks = Options<{
  /** `[queries, keys]`, or `[batch * heads, queries, keys]`. */
  attnMask: Tensor;
  /** `[batch, keys]`. */
  keyPaddingMask: Tensor;
  /** Hides later keys, with no need of a mask. */
  isCausal: boolean;
}>;

const OWNER = "MultiheadAttention";

const additive = (mask: Tensor): Tensor => (mask.dtype === "bool" ? where(mask, -Infinity, 0).cast("float32") : mask);

function maskOf(name: string, given: unknown, ...shapes: number[][]): Tensor {
  const mask = requireTensor(given, `${OWNER}: ${name}`);
  if (shapes.some((shape) => `${shape}` === `${mask.shape}`)) return additive(mask);
  const allowed = shapes.map((shape) => `[${shape.join(", ")}]`).join(" or ");
  throw new ShapeError(`${OWNER}: ${name} must have shape ${allowed}, but has [${mask.shape.join(", ")}]`);
}

/** Queries, keys and values as `[batch, heads, position, feature]`, and what to add to their scores. */
interface Heads {
  q: Tensor;
  k: Tensor;
  v: Tensor;
  mask: Tensor | undefined;
  causal: boolean;
}

function weightsOf({ q, k, mask, causal }: Heads): Tensor {
  const [, , queries, features] = q.shape;
  const keys = k.shape[2];
  let scores = widen(q)
    .mul(features ** -0.5)
    .matmul(k.transpose());
  if (mask) scores = scores.add(mask);
  if (causal) scores = scores.maskedFill(ones([queries, keys], { dtype: "bool" }).triu(keys - queries + 1), -Infinity);
  // A row that is masked whole gives zeros, as in `attention`.
  const isBlind = scores.max(-1, { keepDim: true }).eq(-Infinity);
  return scores
    .maskedFill(isBlind, 0)
    .softmax(-1)
    .maskedFill(isBlind, 0)
    .cast(q.dtype as PlainDType);
}

/**
 * Attention with learned projections, over `[batch, position, feature]`. The key defaults to the query, and
 * the value to the key.
 *
 * @example
 * ```ts
 * const x = randn([2, 5, 8]);
 * new nn.MultiheadAttention(8, 2).forward(x, x, x, { isCausal: true }).shape; // [2, 5, 8]
 * ```
 */
export class MultiheadAttention extends Module {
  static override name = "MultiheadAttention";

  in_proj_weight: Tensor | undefined;
  q_proj_weight: Tensor | undefined;
  k_proj_weight: Tensor | undefined;
  v_proj_weight: Tensor | undefined;
  in_proj_bias: Tensor | undefined;
  out_proj: Linear;
  readonly numHeads: number;
  dropout: number;

  constructor(
    embedDim: number,
    numHeads: number,
    settings?: Options<{ dropout: number; bias: boolean; kdim: number; vdim: number; batchFirst: true }>,
  ) {
    super();
    requireCounts(OWNER, { embedDim, numHeads });
    requireThat(OWNER, embedDim % numHeads === 0, "numHeads", `a divisor of ${embedDim}`, numHeads);
    const defaults = { dropout: 0, bias: true, kdim: embedDim, vdim: embedDim, batchFirst: true };
    const { dropout, bias, kdim, vdim, batchFirst } = withDefaults(OWNER, settings, defaults);
    requireCounts(OWNER, { kdim, vdim });
    requireWithin(OWNER, { dropout }, 0, 1);
    requireThat(OWNER, batchFirst, "batchFirst", "true", batchFirst);
    this.numHeads = numHeads;
    this.dropout = dropout;
    if (kdim === embedDim && vdim === embedDim) this.in_proj_weight = xavier(3 * embedDim, embedDim);
    else
      [this.q_proj_weight, this.k_proj_weight, this.v_proj_weight] = [embedDim, kdim, vdim].map((size) =>
        xavier(embedDim, size),
      );
    this.out_proj = new Linear(embedDim, embedDim, { bias });
    if (!bias) return;
    this.in_proj_bias = constant([3 * embedDim], 0);
    this.out_proj.bias = constant([embedDim], 0);
  }

  protected override get outputDim() {
    return 0 as const;
  }

  override forward(query: Tensor, key?: Optional<Tensor>, value?: Optional<Tensor>, masks?: AttentionMasks): Tensor {
    const { q, k, v, mask, causal } = this.#heads(query, key ?? query, value ?? key ?? query, masks);
    const mixed = q.attention(k, v, { mask, causal, dropout: this.training ? this.dropout : 0 });
    return this.out_proj.forward(mixed.swapDims(1, 2).reshape(query.shape));
  }

  /**
   * How much each query attends to each key, as `[batch, heads, queries, keys]`.
   *
   * @example
   * ```ts
   * new nn.MultiheadAttention(8, 2).weights(randn([1, 5, 8])).shape; // [1, 2, 5, 5]
   * ```
   */
  weights(query: Tensor, key?: Optional<Tensor>, masks?: AttentionMasks): Tensor {
    return scoped(OWNER, () => weightsOf(this.#heads(query, key ?? query, undefined, masks)));
  }

  #project(inputs: Tensor[]): Tensor[] {
    const { in_proj_weight: joint, in_proj_bias: bias, q_proj_weight, k_proj_weight, v_proj_weight } = fieldsOf(this);
    // A part of a quantized weight would be floats, so each input takes the whole.
    const distinct = [...new Set(inputs)];
    if (joint && (distinct.length === 1 || joint.quantization)) {
      const projected = distinct.map((input) => input.linear(joint, bias).chunk(3, -1));
      return inputs.map((input, index) => projected[distinct.indexOf(input)][index]);
    }
    const weights = joint?.chunk(3) ?? ([q_proj_weight, k_proj_weight, v_proj_weight] as Tensor[]);
    const biases = bias?.chunk(3);
    return inputs.map((input, index) => input.linear(weights[index], biases?.[index]));
  }

  #heads(query: Tensor, key: Tensor, value: Tensor | undefined, masks: AttentionMasks): Heads {
    const none = { attnMask: undefined, keyPaddingMask: undefined, isCausal: false };
    const { attnMask, keyPaddingMask, isCausal } = withDefaults<NonNullable<AttentionMasks>>(OWNER, masks, none);
    const inputs = value ? [query, key, value] : [query, key];
    inputOfRank(OWNER, query, [2, 3], "[batch, position, feature] or [position, feature]");
    for (const input of inputs) inputOfRank(OWNER, input, [query.rank], `of the query's rank, ${query.rank}`);
    const { numHeads } = this;
    const [q, k, v] = this.#project(inputs).map((projected) => {
      const [batch, positions, features] = projected.rank === 3 ? projected.shape : [1, ...projected.shape];
      return projected.reshape([batch, positions, numHeads, features / numHeads]).swapDims(1, 2);
    });

    const [batch, , queries] = q.shape;
    const keys = k.shape[2];
    let mask = attnMask ? maskOf("attnMask", attnMask, [queries, keys], [batch * numHeads, queries, keys]) : undefined;
    if (mask?.rank === 3) mask = mask.reshape([batch, numHeads, queries, keys]);
    if (keyPaddingMask) {
      const padding = maskOf("keyPaddingMask", keyPaddingMask, key.shape.slice(0, -1)).reshape([batch, 1, 1, keys]);
      mask = mask?.add(padding) ?? padding;
    }
    return { q, k, v, mask, causal: isCausal === true };
  }
}
