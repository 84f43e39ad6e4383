import type { Options } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import { randn, where } from "../index.js";
import { byFanIn, drawn } from "./initial.js";
import { Module } from "./module.js";
import { fieldsOf } from "./registry.js";
import { inputOf, requireCounts, requireThat, withDefaults } from "./settings.js";

/**
 * `x` times the transpose of `weight`, plus `bias`.
 *
 * @example
 * ```ts
 * new nn.Linear(4, 2).forward(ones([3, 4])).shape; // [3, 2]
 * ```
 */
export class Linear extends Module {
  static override name = "Linear";

  weight: Tensor;
  bias: Tensor | undefined;

  constructor(inFeatures: number, outFeatures: number, settings?: Options<{ bias: boolean }>) {
    super();
    requireCounts("Linear", { inFeatures, outFeatures });
    const { bias } = withDefaults("Linear", settings, { bias: true });
    this.weight = byFanIn([outFeatures, inFeatures], inFeatures);
    if (bias) this.bias = byFanIn([outFeatures], inFeatures);
  }

  protected override get outputDim() {
    return 0 as const;
  }

  override forward(x: Tensor): Tensor {
    const { weight, bias } = fieldsOf(this);
    return inputOf(x).linear(weight, bias);
  }
}

/**
 * A table of vectors, looked up by integer indices. The row at `paddingIdx` starts at zero and is not trained.
 *
 * @example
 * ```ts
 * new nn.Embedding(10, 2, { paddingIdx: 0 }).forward(tensor([0], { dtype: "int32" })).toArray(); // [[0, 0]]
 * ```
 */
export class Embedding extends Module {
  static override name = "Embedding";

  weight: Tensor;
  readonly paddingIdx: number | undefined;

  constructor(numEmbeddings: number, embeddingDim: number, settings?: Options<{ paddingIdx: number }>) {
    super();
    requireCounts("Embedding", { numEmbeddings, embeddingDim });
    const { paddingIdx } = withDefaults<{ paddingIdx?: number }>("Embedding", settings, { paddingIdx: undefined });
    if (paddingIdx !== undefined) {
      requireCounts("Embedding", { paddingIdx }, -numEmbeddings);
      requireThat("Embedding", paddingIdx < numEmbeddings, "paddingIdx", `below ${numEmbeddings}`, paddingIdx);
      this.paddingIdx = (paddingIdx + numEmbeddings) % numEmbeddings;
    }
    const shape = [numEmbeddings, embeddingDim];
    this.weight = drawn(shape, () => {
      const weight = randn(shape);
      return paddingIdx === undefined ? weight : weight.sliceAssign(0, paddingIdx);
    });
  }

  protected override get outputDim() {
    return 0 as const;
  }

  /** @internal */
  protected get isEmbedding(): boolean {
    return true;
  }

  override forward(indices: Tensor): Tensor {
    const rows = inputOf(indices).embedding(fieldsOf(this).weight);
    if (this.paddingIdx === undefined) return rows;
    return where(indices.eq(this.paddingIdx).unsqueeze(-1), rows.detach(), rows);
  }
}
