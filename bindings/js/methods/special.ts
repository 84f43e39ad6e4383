import { type Operand, type Options, operand, optionalReal, options, real } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** What NaN becomes, 0 by default; and the infinities, by default the ends of the dtype's range. */
export type NanToNumOptions = Options<{ nan: number; posInf: number; negInf: number }>;

declare module "../core/tensor.js" {
  interface Tensor extends SpecialMethods {}
}

export class SpecialMethods {
  /**
   * `1 - erf(x)`, which keeps its digits for large `x`.
   *
   * @example
   * ```ts
   * tensor([0, 1]).erfc().toArray(); // [1.0000, 0.1573]
   * ```
   */
  erfc(this: Tensor): Tensor {
    return result(core.erfc(handle(this)));
  }

  /**
   * The inverse of `erf`.
   *
   * @example
   * ```ts
   * tensor([0, 0.5]).erfinv().toArray(); // [0, 0.4769]
   * ```
   */
  erfinv(this: Tensor): Tensor {
    return result(core.erfinv(handle(this)));
  }

  /**
   * The logarithm of the size of the gamma function.
   *
   * @example
   * ```ts
   * tensor([1, 5]).lgamma().exp().toArray(); // [1, 24.000]
   * ```
   */
  lgamma(this: Tensor): Tensor {
    return result(core.polygamma(handle(this), -1));
  }

  /**
   * The derivative of `lgamma`.
   *
   * @example
   * ```ts
   * tensor([1]).digamma().item(); // -0.5772
   * ```
   */
  digamma(this: Tensor): Tensor {
    return result(core.polygamma(handle(this), 0));
  }

  /**
   * The inverse of `sigmoid`. With `eps`, values are first brought that far inside 0 and 1.
   *
   * @example
   * ```ts
   * tensor([0.5, 1]).logit({ eps: 0.1 }).toArray(); // [0, 2.197]
   * ```
   */
  logit(this: Tensor, settings?: Options<{ eps: number }>): Tensor {
    return result(core.logit(handle(this), optionalReal(options(settings, ["eps"]).eps, "eps")));
  }

  /**
   * `x * log(other)`, and 0 where `x` is 0, as entropies need it.
   *
   * @example
   * ```ts
   * tensor([0, 2]).xlogy(tensor([0, 3])).toArray(); // [0, 2.197]
   * ```
   */
  xlogy(this: Tensor, other: Operand): Tensor {
    return result(core.xlogy(handle(this), operand(other)));
  }

  /**
   * Replaces NaN and the infinities with numbers.
   *
   * @example
   * ```ts
   * tensor([NaN, Infinity, 1]).nanToNum({ posInf: 9 }).toArray(); // [0, 9, 1]
   * ```
   */
  nanToNum(this: Tensor, settings?: NanToNumOptions): Tensor {
    const { nan, posInf, negInf } = options(settings, ["nan", "posInf", "negInf"]);
    return result(
      core.nanToNum(handle(this), real(nan, "nan", 0), optionalReal(posInf, "posInf"), optionalReal(negInf, "negInf")),
    );
  }
}
