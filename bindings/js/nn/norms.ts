import { type Optional, type Options, optionalHandle, real } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { ShapeError } from "../core/errors.js";
import { handle, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { zeros } from "../functions/filled.js";
import { constant } from "./initial.js";
import { Module } from "./module.js";
import type { Sizes } from "./pooling.js";
import { fieldsOf, unread } from "./registry.js";
import { replace } from "./replace.js";
import { inputOf, inputOfRank, perDim, requireCounts, requireThat, requireWithin, withDefaults } from "./settings.js";
import { tiesOf } from "./tree.js";

/** A `momentum` of `"cumulative"` weighs all batches alike, as PyTorch's `None` does. */
export type BatchNormOptions = Options<{
  eps: number;
  momentum: number | "cumulative";
  affine: boolean;
  trackRunningStats: boolean;
}>;

abstract class Norm extends Module {
  weight: Tensor | undefined;
  bias: Tensor | undefined;

  constructor(shape: number[], hasWeight: boolean, hasBias: boolean) {
    super();
    if (hasWeight) this.weight = constant(shape, 1);
    if (hasWeight && hasBias) this.bias = constant(shape, 0);
  }
}

/** The result, and the batch's mean and biased variance, which for half floats are `float32`. */
const byBatch = entry("batchNorm", (x: Tensor, weight: Optional<Tensor>, bias: Optional<Tensor>, eps: number) =>
  results(
    core.batchNormByBatch(handle(x), optionalHandle(weight, "weight"), optionalHandle(bias, "bias"), real(eps, "eps")),
  ),
);

abstract class BatchNorm extends Norm {
  running_mean: Tensor | undefined;
  running_var: Tensor | undefined;
  num_batches_tracked: Tensor | undefined;
  eps: number;
  momentum: number | "cumulative";
  readonly #dims: number;

  constructor(dims: number, numFeatures: number, settings: BatchNormOptions) {
    const owner = `BatchNorm${dims}d`;
    requireCounts(owner, { numFeatures });
    const defaults = {
      eps: 1e-5,
      momentum: undefined as number | "cumulative" | undefined,
      affine: true,
      trackRunningStats: true,
    };
    const { eps, momentum = 0.1, affine, trackRunningStats } = withDefaults(owner, settings, defaults);
    if (momentum !== "cumulative") requireWithin(owner, { momentum }, 0, 1);
    super([numFeatures], affine, true);
    this.eps = eps;
    this.momentum = momentum;
    this.#dims = dims;
    if (!trackRunningStats) return;
    this.registerBuffer("running_mean", constant([numFeatures], 0));
    this.registerBuffer("running_var", constant([numFeatures], 1));
    unread.set(this.registerBuffer("num_batches_tracked", zeros([], { dtype: "int64" })), 1);
  }

  override forward(x: Tensor): Tensor {
    const owner = `BatchNorm${this.#dims}d`;
    const ranks = this.#dims === 1 ? [2, 3] : [2 + this.#dims];
    const { shape, size } = inputOfRank(owner, x, ranks, `[batch, channels, ...] of rank ${ranks.join(" or ")}`);
    const { weight, bias, eps, running_mean, running_var } = fieldsOf(this);
    if (!this.training && running_mean && running_var)
      return x.batchNorm(running_mean, running_var, { weight, bias, eps });

    const count = size / shape[1];
    if (!(count > 1)) {
      throw new ShapeError(
        `${owner}: needs more than one value per channel, but the shape is [${shape.join(", ")}]; call eval() to use the running statistics`,
      );
    }
    const [output, mean, variance] = byBatch(x, weight, bias, eps);
    this.#track(mean, variance.mul(count / (count - 1)));
    return output;
  }

  #track(mean: Tensor, variance: Tensor): void {
    const { running_mean, running_var, num_batches_tracked, momentum } = fieldsOf(this);
    if (!running_mean || !running_var || !num_batches_tracked) return;
    const batches = num_batches_tracked.add(1);
    const share = momentum === "cumulative" ? 1 / batches.item() : momentum;
    const toward = (running: Tensor, seen: Tensor) => running.lerp(seen, share).cast(running.dtype as PlainDType);
    const next = new Map([
      [running_mean, toward(running_mean, mean)],
      [running_var, toward(running_var, variance)],
      [num_batches_tracked, batches],
    ]);
    for (const tie of tiesOf(this)) {
      const tensor = next.get(tie[0].tensor);
      if (tensor) replace(tie, tensor);
    }
  }
}

/**
 * Normalizes each channel of features or sequences over the batch, or after `eval()` by running statistics.
 *
 * @example
 * ```ts
 * new nn.BatchNorm1d(3).forward(randn([4, 3])).shape; // [4, 3]
 * ```
 */
export class BatchNorm1d extends BatchNorm {
  static override name = "BatchNorm1d";

  constructor(numFeatures: number, settings?: BatchNormOptions) {
    super(1, numFeatures, settings);
  }
}

/**
 * Normalizes each channel of images over the batch, or after `eval()` by running statistics.
 *
 * @example
 * ```ts
 * new nn.BatchNorm2d(3).forward(randn([4, 3, 2, 2])).shape; // [4, 3, 2, 2]
 * ```
 */
export class BatchNorm2d extends BatchNorm {
  static override name = "BatchNorm2d";

  constructor(numFeatures: number, settings?: BatchNormOptions) {
    super(2, numFeatures, settings);
  }
}

/**
 * Normalizes each channel of volumes over the batch, or after `eval()` by running statistics.
 *
 * @example
 * ```ts
 * new nn.BatchNorm3d(3).forward(randn([4, 3, 2, 2, 2])).shape; // [4, 3, 2, 2, 2]
 * ```
 */
export class BatchNorm3d extends BatchNorm {
  static override name = "BatchNorm3d";

  constructor(numFeatures: number, settings?: BatchNormOptions) {
    super(3, numFeatures, settings);
  }
}

const shapeOf = (owner: string, sizes: Sizes): number[] =>
  perDim(owner, "normalizedShape", sizes, [sizes].flat().length || 1);

/** Runs a norm over the last dim on the trailing dims of `shape`, merged. */
function overTrailing(owner: string, x: Tensor, shape: number[], norm: (rows: Tensor) => Tensor): Tensor {
  if (`${inputOf(x).shape.slice(-shape.length)}` !== `${shape}`) {
    throw new ShapeError(
      `${owner}: the input's shape must end in [${shape.join(", ")}], but is [${x.shape.join(", ")}]`,
    );
  }
  return shape.length === 1 ? norm(x) : norm(x.flatten(-shape.length)).reshape(x.shape);
}

const flat = (parameter?: Tensor) => (parameter && parameter.rank > 1 ? parameter.flatten() : parameter);

/**
 * Normalizes the trailing dims to mean 0 and variance 1.
 *
 * @example
 * ```ts
 * new nn.LayerNorm(2).forward(tensor([1, 3])).toArray(); // [-1.000, 1.000]
 * ```
 */
export class LayerNorm extends Norm {
  static override name = "LayerNorm";

  eps: number;
  readonly #shape: number[];

  constructor(normalizedShape: Sizes, settings?: Options<{ eps: number; elementwiseAffine: boolean; bias: boolean }>) {
    const shape = shapeOf("LayerNorm", normalizedShape);
    const { eps, elementwiseAffine, bias } = withDefaults("LayerNorm", settings, {
      eps: 1e-5,
      elementwiseAffine: true,
      bias: true,
    });
    super(shape, elementwiseAffine, bias);
    this.eps = eps;
    this.#shape = shape;
  }

  override forward(x: Tensor): Tensor {
    const { weight, bias, eps } = fieldsOf(this);
    return overTrailing("LayerNorm", x, this.#shape, (rows) =>
      rows.layerNorm({ weight: flat(weight), bias: flat(bias), eps }),
    );
  }
}

/**
 * Divides the trailing dims by their root mean square. `eps` defaults to the precision that it computes in.
 *
 * @example
 * ```ts
 * new nn.RMSNorm(2).forward(tensor([3, 4])).toArray(); // [0.849, 1.131]
 * ```
 */
export class RMSNorm extends Norm {
  static override name = "RMSNorm";

  eps: number | undefined;
  readonly #shape: number[];

  constructor(normalizedShape: Sizes, settings?: Options<{ eps: number; elementwiseAffine: boolean }>) {
    const shape = shapeOf("RMSNorm", normalizedShape);
    const { eps, elementwiseAffine } = withDefaults("RMSNorm", settings, {
      eps: undefined as number | undefined,
      elementwiseAffine: true,
    });
    super(shape, elementwiseAffine, false);
    this.eps = eps;
    this.#shape = shape;
  }

  override forward(x: Tensor): Tensor {
    const eps = this.eps ?? (inputOf(x).dtype === "float64" ? 2 ** -52 : 2 ** -23);
    return overTrailing("RMSNorm", x, this.#shape, (rows) =>
      rows.rmsNorm({ weight: flat(fieldsOf(this).weight), eps }),
    );
  }
}

/**
 * Normalizes each group of channels, one sample at a time.
 *
 * @example
 * ```ts
 * new nn.GroupNorm(1, 2).forward(tensor([[1, 3]])).toArray(); // [[-1.000, 1.000]]
 * ```
 */
export class GroupNorm extends Norm {
  static override name = "GroupNorm";

  eps: number;
  readonly numGroups: number;

  constructor(numGroups: number, numChannels: number, settings?: Options<{ eps: number; affine: boolean }>) {
    requireCounts("GroupNorm", { numGroups, numChannels });
    requireThat("GroupNorm", numChannels % numGroups === 0, "numGroups", `a divisor of ${numChannels}`, numGroups);
    const { eps, affine } = withDefaults("GroupNorm", settings, { eps: 1e-5, affine: true });
    super([numChannels], affine, true);
    this.eps = eps;
    this.numGroups = numGroups;
  }

  override forward(x: Tensor): Tensor {
    const { numGroups, weight, bias, eps } = fieldsOf(this);
    return inputOf(x).groupNorm(numGroups, { weight, bias, eps });
  }
}
