import {
  flag,
  integer,
  type Options,
  optionalHandle,
  optionalReal,
  options,
  real,
  tensorHandle,
} from "../core/arguments.js";
import { nextStream } from "../core/random.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

export type AttentionOptions = Options<{
  /** Broadcasts to `[batch, heads, query, key]`. A `bool` mask shows a key where it is true; a float one is added to the scores. */
  mask: Tensor;
  /** Hides later keys, with the last query lined up with the last key, as a key cache needs. */
  causal: boolean;
  /** Multiplies the scores. Defaults to one over the square root of the number of features. */
  scale: number;
  /** The chance that a weight is dropped, whether or not a model is training. Defaults to 0. */
  dropout: number;
}>;

export type RopeOptions = Options<{
  /** Pair `i` rotates by `base^(-2i / features)` a position. Defaults to 10000. */
  base: number;
  /** Added to each position. */
  offset: number;
  /** `[position]`, or `[batch, position]` for the first dim of the input. Defaults to 0, 1, 2 and so on. */
  positions: Tensor;
  /** Pairs features `2i` and `2i + 1`, rather than `i` and `i + features / 2`. */
  interleaved: boolean;
}>;

declare module "../core/tensor.js" {
  interface Tensor extends AttentionMethods {}
}

export class AttentionMethods {
  /**
   * Scaled dot-product attention of these queries, on `[batch, heads, position, feature]`. The key and the
   * value may have fewer heads, which groups of query heads then share. A query that sees no key gives zeros.
   *
   * Memory is linear in the length, for the gradient too, except in `float64`, with dropout, for a gradient of
   * the mask and for higher orders.
   *
   * @example
   * ```ts
   * const x = zeros([1, 1, 2, 4]);
   * const value = tensor([[[[2], [4]]]]);
   * x.attention(x, value).toArray(); // [[[[3], [3]]]]
   * x.attention(x, value, { causal: true }).toArray(); // [[[[2], [3]]]]
   * ```
   */
  attention(this: Tensor, key: Tensor, value: Tensor, settings?: AttentionOptions): Tensor {
    const { mask, causal, scale, dropout } = options(settings, ["mask", "causal", "scale", "dropout"]);
    const wires = [
      handle(this),
      tensorHandle(key, "key"),
      tensorHandle(value, "value"),
      optionalHandle(mask, "mask"),
      flag(causal, "causal"),
      optionalReal(scale, "scale"),
    ] as const;
    const chance = real(dropout, "dropout", 0);
    return result(chance === 0 ? core.attention(...wires) : core.attentionWithDropout(...wires, chance, nextStream()));
  }

  /**
   * Rotary position embedding on `[..., position, feature]`: rotates each pair of features by an angle that
   * grows with the position.
   *
   * @example
   * ```ts
   * tensor([[1, 0], [1, 0]]).rope().toArray(); // [[1, 0], [0.5403, 0.8415]]
   * tensor([[1, 0]]).rope({ positions: tensor([1]) }).toArray(); // [[0.5403, 0.8415]]
   * ```
   */
  rope(this: Tensor, settings?: RopeOptions): Tensor {
    const { base, offset, interleaved, positions } = options(settings, ["base", "offset", "interleaved", "positions"]);
    return result(
      core.rope(
        handle(this),
        real(base, "base", 10000),
        integer(offset, "offset", 0),
        flag(interleaved, "interleaved"),
        optionalHandle(positions, "positions"),
      ),
    );
  }
}
