import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

declare module "../core/tensor.js" {
  interface Tensor extends MathMethods {}
}

export class MathMethods {
  /**
   * The absolute value.
   *
   * @example
   * ```ts
   * tensor([-2, 3]).abs().toArray(); // [2, 3]
   * ```
   */
  abs(this: Tensor): Tensor {
    return result(core.abs(handle(this)));
  }

  /**
   * -1, 0 or 1, by the sign. NaN gives 0.
   *
   * @example
   * ```ts
   * tensor([-2, 0, 3]).sign().toArray(); // [-1, 0, 1]
   * ```
   */
  sign(this: Tensor): Tensor {
    return result(core.sign(handle(this)));
  }

  /**
   * Each value times itself.
   *
   * @example
   * ```ts
   * tensor([-2, 3]).square().toArray(); // [4, 9]
   * ```
   */
  square(this: Tensor): Tensor {
    return result(core.square(handle(this)));
  }

  /**
   * 1 over each value.
   *
   * @example
   * ```ts
   * tensor([2, -4]).reciprocal().toArray(); // [0.5, -0.25]
   * ```
   */
  reciprocal(this: Tensor): Tensor {
    return result(core.reciprocal(handle(this)));
  }

  /**
   * The square root. Integers give `float32`, as in every function with real values.
   *
   * @example
   * ```ts
   * tensor([4, 9]).sqrt().toArray(); // [2, 3]
   * ```
   */
  sqrt(this: Tensor): Tensor {
    return result(core.sqrt(handle(this)));
  }

  /**
   * 1 over the square root.
   *
   * @example
   * ```ts
   * tensor([4, 16]).rsqrt().toArray(); // [0.5, 0.25]
   * ```
   */
  rsqrt(this: Tensor): Tensor {
    return result(core.rsqrt(handle(this)));
  }

  /**
   * e to the power of each value.
   *
   * @example
   * ```ts
   * tensor([0, 1]).exp().toArray(); // [1, 2.71828]
   * ```
   */
  exp(this: Tensor): Tensor {
    return result(core.exp(handle(this)));
  }

  /**
   * `exp(x) - 1`, which keeps its digits near 0.
   *
   * @example
   * ```ts
   * tensor([0, 0.001]).expm1().toArray(); // [0, 0.0010005]
   * ```
   */
  expm1(this: Tensor): Tensor {
    return result(core.expm1(handle(this)));
  }

  /**
   * The natural logarithm.
   *
   * @example
   * ```ts
   * tensor([1, 2]).log().toArray(); // [0, 0.69315]
   * ```
   */
  log(this: Tensor): Tensor {
    return result(core.log(handle(this)));
  }

  /**
   * The logarithm to base 2.
   *
   * @example
   * ```ts
   * tensor([0.5, 8]).log2().toArray(); // [-1, 3]
   * ```
   */
  log2(this: Tensor): Tensor {
    return result(core.log2(handle(this)));
  }

  /**
   * The logarithm to base 10.
   *
   * @example
   * ```ts
   * tensor([1, 1000]).log10().toArray(); // [0, 3]
   * ```
   */
  log10(this: Tensor): Tensor {
    return result(core.log10(handle(this)));
  }

  /**
   * `log(1 + x)`, which keeps its digits near 0.
   *
   * @example
   * ```ts
   * tensor([0, 0.001]).log1p().toArray(); // [0, 0.0009995]
   * ```
   */
  log1p(this: Tensor): Tensor {
    return result(core.log1p(handle(this)));
  }

  /**
   * The sine of an angle in radians.
   *
   * @example
   * ```ts
   * tensor([0, 1]).sin().toArray(); // [0, 0.84147]
   * ```
   */
  sin(this: Tensor): Tensor {
    return result(core.sin(handle(this)));
  }

  /**
   * The cosine of an angle in radians.
   *
   * @example
   * ```ts
   * tensor([0, 1]).cos().toArray(); // [1, 0.5403]
   * ```
   */
  cos(this: Tensor): Tensor {
    return result(core.cos(handle(this)));
  }

  /**
   * The tangent of an angle in radians.
   *
   * @example
   * ```ts
   * tensor([0, 1]).tan().toArray(); // [0, 1.55741]
   * ```
   */
  tan(this: Tensor): Tensor {
    return result(core.tan(handle(this)));
  }

  /**
   * The inverse sine, from -π/2 to π/2.
   *
   * @example
   * ```ts
   * tensor([0, 1]).asin().toArray(); // [0, 1.5708]
   * ```
   */
  asin(this: Tensor): Tensor {
    return result(core.asin(handle(this)));
  }

  /**
   * The inverse cosine, from 0 to π.
   *
   * @example
   * ```ts
   * tensor([1, -1]).acos().toArray(); // [0, 3.14159]
   * ```
   */
  acos(this: Tensor): Tensor {
    return result(core.acos(handle(this)));
  }

  /**
   * The inverse tangent, from -π/2 to π/2.
   *
   * @example
   * ```ts
   * tensor([0, 1]).atan().toArray(); // [0, 0.7854]
   * ```
   */
  atan(this: Tensor): Tensor {
    return result(core.atan(handle(this)));
  }

  /**
   * The hyperbolic sine.
   *
   * @example
   * ```ts
   * tensor([0, 1]).sinh().toArray(); // [0, 1.1752]
   * ```
   */
  sinh(this: Tensor): Tensor {
    return result(core.sinh(handle(this)));
  }

  /**
   * The hyperbolic cosine.
   *
   * @example
   * ```ts
   * tensor([0, 1]).cosh().toArray(); // [1, 1.54308]
   * ```
   */
  cosh(this: Tensor): Tensor {
    return result(core.cosh(handle(this)));
  }

  /**
   * The hyperbolic tangent.
   *
   * @example
   * ```ts
   * tensor([0, 1]).tanh().toArray(); // [0, 0.76159]
   * ```
   */
  tanh(this: Tensor): Tensor {
    return result(core.tanh(handle(this)));
  }

  /**
   * The inverse hyperbolic sine.
   *
   * @example
   * ```ts
   * tensor([0, 1]).asinh().toArray(); // [0, 0.88137]
   * ```
   */
  asinh(this: Tensor): Tensor {
    return result(core.asinh(handle(this)));
  }

  /**
   * The inverse hyperbolic cosine.
   *
   * @example
   * ```ts
   * tensor([1, 2]).acosh().toArray(); // [0, 1.31696]
   * ```
   */
  acosh(this: Tensor): Tensor {
    return result(core.acosh(handle(this)));
  }

  /**
   * The inverse hyperbolic tangent.
   *
   * @example
   * ```ts
   * tensor([0, 0.5]).atanh().toArray(); // [0, 0.54931]
   * ```
   */
  atanh(this: Tensor): Tensor {
    return result(core.atanh(handle(this)));
  }

  /**
   * The error function.
   *
   * @example
   * ```ts
   * tensor([0, 1]).erf().toArray(); // [0, 0.8427]
   * ```
   */
  erf(this: Tensor): Tensor {
    return result(core.erf(handle(this)));
  }

  /**
   * Rounds down.
   *
   * @example
   * ```ts
   * tensor([1.5, -1.5]).floor().toArray(); // [1, -2]
   * ```
   */
  floor(this: Tensor): Tensor {
    return result(core.floor(handle(this)));
  }

  /**
   * Rounds up.
   *
   * @example
   * ```ts
   * tensor([1.5, -1.5]).ceil().toArray(); // [2, -1]
   * ```
   */
  ceil(this: Tensor): Tensor {
    return result(core.ceil(handle(this)));
  }

  /**
   * Rounds to the nearest whole number, and halves to the even one.
   *
   * @example
   * ```ts
   * tensor([0.5, 1.5, 2.6]).round().toArray(); // [0, 2, 3]
   * ```
   */
  round(this: Tensor): Tensor {
    return result(core.round(handle(this)));
  }

  /**
   * Rounds toward zero.
   *
   * @example
   * ```ts
   * tensor([1.5, -1.5]).trunc().toArray(); // [1, -1]
   * ```
   */
  trunc(this: Tensor): Tensor {
    return result(core.trunc(handle(this)));
  }
}
