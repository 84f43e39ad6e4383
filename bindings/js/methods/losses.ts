import { LossReduction as Reduction } from "#boundary";
import { enumerator, integer, type Options, optionalHandle, options, real, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** How the losses of elements or samples are combined. The default is their mean. */
export type LossReduction = "mean" | "sum" | "none";

/** The option that every loss has. */
export type LossOptions = Options<{ reduction: LossReduction }>;

/** `delta` is 1 by default. */
export type HuberLossOptions = Options<{ delta: number; reduction: LossReduction }>;

/** `"batchmean"` divides the sum by the size of dim 0, which gives the divergence of one sample. */
export type KlDivOptions = Options<{ reduction: LossReduction | "batchmean" }>;

/** `blank` is the class that stands for no label, 0 by default. */
export type CtcLossOptions = Options<{ blank: number; reduction: LossReduction }>;

/**
 * `weight` has one factor for each class. Samples whose class is `ignoreIndex`, -100 by default, do not count.
 * `labelSmoothing` is the share of each target that is spread evenly over all classes.
 */
export type CrossEntropyOptions = Options<{
  weight: Tensor;
  ignoreIndex: number;
  labelSmoothing: number;
  reduction: LossReduction;
}>;

const REDUCTIONS: Record<string, typeof Reduction.Mean> = {
  mean: Reduction.Mean,
  sum: Reduction.Sum,
  none: Reduction.None,
};

const reductionCode = (value: unknown, codes = REDUCTIONS) => enumerator(value, "reduction", codes);

const soleReduction = (settings: KlDivOptions, codes?: typeof REDUCTIONS) =>
  reductionCode(options(settings, ["reduction"]).reduction, codes);

declare module "../core/tensor.js" {
  interface Tensor extends LossesMethods {}
}

export class LossesMethods {
  /**
   * The cross entropy of these logits, whose classes are in dim 1 (or in their only dim). `target` holds an
   * integer class for each sample, or probabilities in the shape of the logits.
   *
   * @example
   * ```ts
   * tensor([[0, 1]]).crossEntropy(tensor([1], { dtype: "int32" })).item(); // 0.31326
   * ```
   */
  crossEntropy(this: Tensor, target: Tensor, settings?: CrossEntropyOptions): Tensor {
    const { weight, ignoreIndex, labelSmoothing, reduction } = options(settings, [
      "weight",
      "ignoreIndex",
      "labelSmoothing",
      "reduction",
    ]);
    return result(
      core.crossEntropy(
        handle(this),
        tensorHandle(target, "target"),
        optionalHandle(weight, "weight"),
        integer(ignoreIndex, "ignoreIndex", -100),
        real(labelSmoothing, "labelSmoothing", 0),
        reductionCode(reduction),
      ),
    );
  }

  /**
   * The squared error.
   *
   * @example
   * ```ts
   * tensor([1, 2]).mseLoss(tensor([1, 5])).item(); // 4.5
   * ```
   */
  mseLoss(this: Tensor, target: Tensor, settings?: LossOptions): Tensor {
    return result(core.mseLoss(handle(this), tensorHandle(target, "target"), soleReduction(settings)));
  }

  /**
   * The absolute error.
   *
   * @example
   * ```ts
   * tensor([1, 2]).l1Loss(tensor([1, 5])).item(); // 1.5
   * ```
   */
  l1Loss(this: Tensor, target: Tensor, settings?: LossOptions): Tensor {
    return result(core.l1Loss(handle(this), tensorHandle(target, "target"), soleReduction(settings)));
  }

  /**
   * Half the squared error up to `delta`, and a straight line beyond.
   *
   * @example
   * ```ts
   * tensor([1, 3]).huberLoss(tensor([0, 0]), { reduction: "none" }).toArray(); // [0.5, 2.5]
   * ```
   */
  huberLoss(this: Tensor, target: Tensor, settings?: HuberLossOptions): Tensor {
    const { delta, reduction } = options(settings, ["delta", "reduction"]);
    return result(
      core.huberLoss(handle(this), tensorHandle(target, "target"), real(delta, "delta", 1), reductionCode(reduction)),
    );
  }

  /**
   * The binary cross entropy of these logits with `target`, which holds probabilities.
   *
   * @example
   * ```ts
   * tensor([0, 0]).bceWithLogits(tensor([0, 1])).item(); // 0.69315
   * ```
   */
  bceWithLogits(this: Tensor, target: Tensor, settings?: LossOptions): Tensor {
    return result(core.bceWithLogits(handle(this), tensorHandle(target, "target"), soleReduction(settings)));
  }

  /**
   * The Kullback-Leibler divergence of these log-probabilities from the probabilities in `target`.
   *
   * @example
   * ```ts
   * tensor([[0.5, 0.5]]).log().klDiv(tensor([[1, 0]]), { reduction: "batchmean" }).item(); // 0.69315
   * ```
   */
  klDiv(this: Tensor, target: Tensor, settings?: KlDivOptions): Tensor {
    return result(
      core.klDiv(
        handle(this),
        tensorHandle(target, "target"),
        soleReduction(settings, { ...REDUCTIONS, batchmean: Reduction.BatchMean }),
      ),
    );
  }

  /**
   * The connectionist temporal classification loss of these log-probabilities, of shape `[step, sample, class]`.
   * `targets` has a padded row for each sample, or all their labels end to end. The mean first divides each
   * loss by its target's length.
   *
   * @example
   * ```ts
   * const one = tensor([1], { dtype: "int32" });
   * zeros([2, 1, 2]).logSoftmax().ctcLoss(one, one.add(1), one).item(); // 0.28768
   * ```
   */
  ctcLoss(
    this: Tensor,
    targets: Tensor,
    inputLengths: Tensor,
    targetLengths: Tensor,
    settings?: CtcLossOptions,
  ): Tensor {
    const { blank, reduction } = options(settings, ["blank", "reduction"]);
    return result(
      core.ctcLoss(
        handle(this),
        tensorHandle(targets, "targets"),
        tensorHandle(inputLengths, "inputLengths"),
        tensorHandle(targetLengths, "targetLengths"),
        integer(blank, "blank", 0),
        reductionCode(reduction),
      ),
    );
  }
}
