import type { Tensor } from "../core/tensor.js";
import { Module } from "./module.js";
import { inputOf, requireThat } from "./settings.js";

/**
 * A layer with no parameters that applies a function, for use in `Sequential`.
 *
 * @example
 * ```ts
 * new nn.Lambda((x) => x.mul(2)).forward(tensor([1, 2])).toArray(); // [2, 4]
 * ```
 */
export class Lambda extends Module {
  static override name = "Lambda";

  readonly #apply: (x: Tensor) => Tensor;

  constructor(apply: (x: Tensor) => Tensor) {
    super();
    requireThat("Lambda", typeof apply === "function", "the argument", "a function", apply);
    this.#apply = apply;
  }

  override forward(x: Tensor): Tensor {
    return this.#apply(inputOf(x));
  }
}
