import { cat, scope, type Tensor } from "smolder-tensor";
import type { NamedTensors } from "smolder-tensor/io";

export type Precision = "float" | "int8" | "int4";

export const PRECISIONS: readonly Precision[] = ["float", "int8", "int4"];

const SCHEMES = {
  int8: { bits: 8, dim: 0 },
  int4: { bits: 4, blockSize: 32, mode: "affine" },
} as const;

/** One or more linear layers that read the same input. */
export interface Projection {
  /** A single matrix, unless the layers could not be joined. */
  weights: Tensor[];
  bias?: Tensor;
  /** Each layer's outputs. */
  widths: number[];
}

/** The output of each layer. */
export function project(x: Tensor, { weights, bias, widths }: Projection): Tensor[] {
  if (weights.length > 1) return weights.map((weight) => x.linear(weight));
  const joined = x.linear(weights[0], bias);
  return widths.length > 1 ? joined.split(widths, -1) : [joined];
}

/** Turns a file's tensors into a model's, freeing each as it goes, and owns the results. */
export class Weights {
  private readonly kept: Tensor[] = [];
  private readonly used = new Set<string>();

  constructor(
    private readonly loaded: NamedTensors,
    private readonly precision: Precision = "float",
  ) {}

  has(name: string): boolean {
    return Object.hasOwn(this.loaded, name);
  }

  /** Keeps what `make` gives in place of the named tensors. */
  derive(names: string[], make: (...tensors: Tensor[]) => Tensor): Tensor {
    const missing = names.find((name) => !this.has(name));
    if (missing) throw new Error(`the weights lack "${missing}"; is this the right kind of model?`);
    for (const name of names) this.used.add(name);
    const sources = names.map((name) => this.loaded[name]);
    const made = scope(() => make(...sources));
    for (const source of sources) if (source !== made) source.dispose();
    this.kept.push(made);
    return made;
  }

  float32(name: string): Tensor {
    return this.derive([name], (tensor) => tensor.cast("float32"));
  }

  /** Matrices, stacked and at the model's precision. Half floats and a file's own quantization stay as they are. */
  matrix(names: string[], precision = this.precision): Tensor {
    return this.derive(names, (...parts) => {
      const whole = parts.length > 1 ? cat(parts) : parts[0];
      return precision === "float" || whole.quantization ? whole : whole.quantize(SCHEMES[precision]);
    });
  }

  /** An embedding table. Its rows suffer most from 4 bits, so it gets at least 8. */
  table(name: string): Tensor {
    return this.matrix([name], this.precision === "int4" ? "int8" : this.precision);
  }

  /** Layers as one product, which reads their input once. Joining would expand weights that came quantized. */
  projection(layers: string[]): Projection {
    const named = (suffix: string) => layers.map((layer) => `${layer}.${suffix}`);
    const names = named("weight");
    const widths = names.map((name) => this.loaded[name]?.shape[0]);
    const bias = this.has(named("bias")[0])
      ? this.derive(named("bias"), (...parts) => cat(parts).cast("float32"))
      : undefined;
    const staysApart = !bias && names.some((name) => this.loaded[name]?.quantization);
    return { weights: staysApart ? names.map((name) => this.matrix([name])) : [this.matrix(names)], bias, widths };
  }

  /**
   * Makes the model, then frees what it did not take, or everything if it throws. A weight that is left over shows a
   * layer that the model lacks, unless `spare` matches its name.
   */
  build<Model>(spare: RegExp, make: () => Model): Model {
    try {
      const model = make();
      const unknown = Object.keys(this.loaded).find((name) => !this.used.has(name) && !spare.test(name));
      if (unknown) throw new Error(`the weights have "${unknown}", and this example does not run such a layer`);
      return model;
    } catch (error) {
      this.dispose();
      throw error;
    } finally {
      for (const tensor of Object.values(this.loaded)) if (!this.kept.includes(tensor)) tensor.dispose();
    }
  }

  dispose(): void {
    for (const tensor of this.kept.splice(0)) tensor.dispose();
  }
}
