import type { Optional, Options } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import { MultiheadAttention } from "./attention.js";
import { ModuleList } from "./containers.js";
import { Dropout } from "./dropout.js";
import { Linear } from "./linear.js";
import { type Layer, Module } from "./module.js";
import { LayerNorm } from "./norms.js";
import { inputOf, requireCounts, requireThat, withDefaults } from "./settings.js";

/** PyTorch's defaults: 2048 hidden features, a dropout of 0.1, ReLU, and the norm after each block. */
export interface TransformerSettings {
  dimFeedforward: number;
  dropout: number;
  activation: "relu" | "gelu" | ((x: Tensor) => Tensor);
  layerNormEps: number;
  normFirst: boolean;
  bias: boolean;
  batchFirst: true;
}

/** See `AttentionMasks`. */
export type EncoderMasks = Options<{ srcMask: Tensor; srcKeyPaddingMask: Tensor; isCausal: boolean }>;

/** See `AttentionMasks`. */
export type DecoderMasks = Options<{
  tgtMask: Tensor;
  memoryMask: Tensor;
  tgtKeyPaddingMask: Tensor;
  memoryKeyPaddingMask: Tensor;
  tgtIsCausal: boolean;
}>;

const DEFAULTS: TransformerSettings = {
  dimFeedforward: 2048,
  dropout: 0.1,
  activation: "relu",
  layerNormEps: 1e-5,
  normFirst: false,
  bias: true,
  batchFirst: true,
};

abstract class TransformerLayer extends Module {
  self_attn: MultiheadAttention;
  linear1: Linear;
  linear2: Linear;
  norm1: LayerNorm;
  norm2: LayerNorm;
  dropout: Dropout;
  readonly #dModel: number;
  readonly #settings: TransformerSettings;

  constructor(owner: string, dModel: number, nhead: number, settings: Options<TransformerSettings>) {
    super();
    this.#dModel = dModel;
    this.#settings = withDefaults(owner, settings, DEFAULTS);
    const { dimFeedforward, dropout, activation, bias } = this.#settings;
    requireCounts(owner, { dModel, nhead, dimFeedforward });
    const isActivation = activation === "relu" || activation === "gelu" || typeof activation === "function";
    requireThat(owner, isActivation, "activation", '"relu", "gelu" or a function', activation);
    this.self_attn = this.newAttention(nhead);
    this.linear1 = new Linear(dModel, dimFeedforward, { bias });
    this.linear2 = new Linear(dimFeedforward, dModel, { bias });
    this.norm1 = this.newNorm();
    this.norm2 = this.newNorm();
    this.dropout = new Dropout(dropout);
  }

  protected newAttention(nhead: number): MultiheadAttention {
    const { dropout, bias, batchFirst } = this.#settings;
    return new MultiheadAttention(this.#dModel, nhead, { dropout, bias, batchFirst });
  }

  protected newNorm(): LayerNorm {
    return new LayerNorm(this.#dModel, { eps: this.#settings.layerNormEps, bias: this.#settings.bias });
  }

  protected residual(x: Tensor, norm: LayerNorm, block: (x: Tensor) => Tensor): Tensor {
    const { normFirst } = this.#settings;
    const sum = inputOf(x).add(this.dropout.forward(block(normFirst ? norm.forward(x) : x)));
    return normFirst ? sum : norm.forward(sum);
  }

  protected feedForward(x: Tensor, norm: LayerNorm): Tensor {
    const { activation } = this.#settings;
    return this.residual(x, norm, (input) => {
      const hidden = this.linear1.forward(input);
      const active = typeof activation === "function" ? activation(hidden) : hidden[activation]();
      return this.linear2.forward(this.dropout.forward(active));
    });
  }
}

/**
 * Self-attention and a feed-forward block, over `[batch, position, feature]`.
 *
 * @example
 * ```ts
 * new nn.TransformerEncoderLayer(8, 2, { dimFeedforward: 16 }).forward(randn([2, 5, 8])).shape; // [2, 5, 8]
 * ```
 */
export class TransformerEncoderLayer extends TransformerLayer {
  static override name = "TransformerEncoderLayer";

  constructor(dModel: number, nhead: number, settings?: Options<TransformerSettings>) {
    super("TransformerEncoderLayer", dModel, nhead, settings);
  }

  override forward(src: Tensor, masks?: EncoderMasks): Tensor {
    const none = { srcMask: undefined, srcKeyPaddingMask: undefined, isCausal: false };
    const { srcMask, srcKeyPaddingMask, isCausal } = withDefaults<NonNullable<EncoderMasks>>(
      "TransformerEncoderLayer",
      masks,
      none,
    );
    const attended = this.residual(src, this.norm1, (x) =>
      this.self_attn.forward(x, x, x, { attnMask: srcMask, keyPaddingMask: srcKeyPaddingMask, isCausal }),
    );
    return this.feedForward(attended, this.norm2);
  }
}

/**
 * Self-attention, attention to an encoder's `memory`, and a feed-forward block.
 *
 * @example
 * ```ts
 * const layer = new nn.TransformerDecoderLayer(8, 2, { dimFeedforward: 16 });
 * layer.forward(randn([2, 3, 8]), randn([2, 5, 8]), { tgtIsCausal: true }).shape; // [2, 3, 8]
 * ```
 */
export class TransformerDecoderLayer extends TransformerLayer {
  static override name = "TransformerDecoderLayer";

  multihead_attn: MultiheadAttention;
  norm3: LayerNorm;

  constructor(dModel: number, nhead: number, settings?: Options<TransformerSettings>) {
    super("TransformerDecoderLayer", dModel, nhead, settings);
    this.multihead_attn = this.newAttention(nhead);
    this.norm3 = this.newNorm();
  }

  override forward(tgt: Tensor, memory: Tensor, masks?: DecoderMasks): Tensor {
    const chosen = withDefaults<NonNullable<DecoderMasks>>("TransformerDecoderLayer", masks, {
      tgtMask: undefined,
      memoryMask: undefined,
      tgtKeyPaddingMask: undefined,
      memoryKeyPaddingMask: undefined,
      tgtIsCausal: false,
    });
    const own = { attnMask: chosen.tgtMask, keyPaddingMask: chosen.tgtKeyPaddingMask, isCausal: chosen.tgtIsCausal };
    const cross = { attnMask: chosen.memoryMask, keyPaddingMask: chosen.memoryKeyPaddingMask };
    const attended = this.residual(tgt, this.norm1, (x) => this.self_attn.forward(x, x, x, own));
    const informed = this.residual(attended, this.norm2, (x) =>
      this.multihead_attn.forward(x, inputOf(memory), memory, cross),
    );
    return this.feedForward(informed, this.norm3);
  }
}

abstract class Stack<Item extends Module> extends Module {
  layers: ModuleList<Item>;
  norm: Optional<Layer>;

  constructor(owner: string, makeLayer: () => Item, numLayers: number, settings: Options<{ norm: Layer }>) {
    super();
    requireThat(
      owner,
      typeof makeLayer === "function",
      "the first argument",
      "a function that makes a layer",
      makeLayer,
    );
    requireCounts(owner, { numLayers });
    this.layers = new ModuleList(Array.from({ length: numLayers }, () => makeLayer()));
    this.norm = withDefaults<{ norm?: Layer }>(owner, settings, { norm: undefined }).norm;
  }

  protected through(x: Tensor, step: (layer: Item, x: Tensor) => Tensor): Tensor {
    let output = x;
    for (const layer of this.layers) output = step(layer, output);
    return this.norm ? this.norm.forward(output) : output;
  }
}

/**
 * Encoder layers, each made by `makeLayer`, and then `norm` if there is one.
 *
 * @example
 * ```ts
 * const encoder = new nn.TransformerEncoder(() => new nn.TransformerEncoderLayer(8, 2), 2);
 * encoder.forward(randn([1, 5, 8])).shape; // [1, 5, 8]
 * ```
 */
export class TransformerEncoder extends Stack<TransformerEncoderLayer> {
  static override name = "TransformerEncoder";

  constructor(makeLayer: () => TransformerEncoderLayer, numLayers: number, settings?: Options<{ norm: Layer }>) {
    super("TransformerEncoder", makeLayer, numLayers, settings);
  }

  override forward(src: Tensor, masks?: EncoderMasks): Tensor {
    return this.through(src, (layer, x) => layer.forward(x, masks));
  }
}

/**
 * Decoder layers, each made by `makeLayer`, and then `norm` if there is one.
 *
 * @example
 * ```ts
 * const decoder = new nn.TransformerDecoder(() => new nn.TransformerDecoderLayer(8, 2), 2);
 * decoder.forward(randn([1, 3, 8]), randn([1, 5, 8])).shape; // [1, 3, 8]
 * ```
 */
export class TransformerDecoder extends Stack<TransformerDecoderLayer> {
  static override name = "TransformerDecoder";

  constructor(makeLayer: () => TransformerDecoderLayer, numLayers: number, settings?: Options<{ norm: Layer }>) {
    super("TransformerDecoder", makeLayer, numLayers, settings);
  }

  override forward(tgt: Tensor, memory: Tensor, masks?: DecoderMasks): Tensor {
    return this.through(tgt, (layer, x) => layer.forward(x, memory, masks));
  }
}
