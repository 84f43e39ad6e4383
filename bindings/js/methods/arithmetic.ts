import {
  choice,
  type Operand,
  type Optional,
  type Options,
  operand,
  optionalOperand,
  options,
} from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** `"trunc"` rounds the quotient toward zero, and `"floor"` rounds it down. */
export type DivOptions = Options<{ roundingMode: "trunc" | "floor" }>;

declare module "../core/tensor.js" {
  interface Tensor extends ArithmeticMethods {}
}

export class ArithmeticMethods {
  /**
   * Adds, with broadcasting.
   *
   * @example
   * ```ts
   * tensor([1, 2]).add(10).toArray(); // [11, 12]
   * ```
   */
  add(this: Tensor, other: Operand): Tensor {
    return result(core.add(handle(this), operand(other)));
  }

  /**
   * Subtracts, with broadcasting.
   *
   * @example
   * ```ts
   * tensor([5, 7]).sub(tensor([1, 2])).toArray(); // [4, 5]
   * ```
   */
  sub(this: Tensor, other: Operand): Tensor {
    return result(core.sub(handle(this), operand(other)));
  }

  /**
   * Multiplies element by element, with broadcasting.
   *
   * @example
   * ```ts
   * tensor([1, 2]).mul(3).toArray(); // [3, 6]
   * ```
   */
  mul(this: Tensor, other: Operand): Tensor {
    return result(core.mul(handle(this), operand(other)));
  }

  /**
   * Divides, with broadcasting. Integers give `float32`, unless a `roundingMode` makes the quotient whole.
   *
   * @example
   * ```ts
   * tensor([1, 3]).div(2).toArray(); // [0.5, 1.5]
   * tensor([7, -7]).div(2, { roundingMode: "floor" }).toArray(); // [3, -4]
   * ```
   */
  div(this: Tensor, other: Operand, settings?: DivOptions): Tensor {
    const { roundingMode } = options(settings, ["roundingMode"]);
    if (roundingMode == null) return result(core.div(handle(this), operand(other)));
    const divide = choice(roundingMode, "roundingMode", ["trunc", "floor"]) ? core.divFloor : core.divTrunc;
    return result(divide(handle(this), operand(other)));
  }

  /**
   * Changes the sign.
   *
   * @example
   * ```ts
   * tensor([1, -2]).neg().toArray(); // [-1, 2]
   * ```
   */
  neg(this: Tensor): Tensor {
    return result(core.neg(handle(this)));
  }

  /**
   * Raises to the power `other`. Integers stay integers, and wrap.
   *
   * @example
   * ```ts
   * tensor([2, 3]).pow(2).toArray(); // [4, 9]
   * ```
   */
  pow(this: Tensor, other: Operand): Tensor {
    return result(core.pow(handle(this), operand(other)));
  }

  /**
   * What is left by a division that rounds down. It has the sign of `other`, as with Python's `%`.
   *
   * @example
   * ```ts
   * tensor([7, -7]).remainder(3).toArray(); // [1, 2]
   * ```
   */
  remainder(this: Tensor, other: Operand): Tensor {
    return result(core.remainder(handle(this), operand(other)));
  }

  /**
   * What is left by a division that rounds toward zero. It keeps its sign, as with JavaScript's `%`.
   *
   * @example
   * ```ts
   * tensor([7, -7]).fmod(3).toArray(); // [1, -1]
   * ```
   */
  fmod(this: Tensor, other: Operand): Tensor {
    return result(core.fmod(handle(this), operand(other)));
  }

  /**
   * The larger of each pair. NaN wins.
   *
   * @example
   * ```ts
   * tensor([1, 5]).maximum(3).toArray(); // [3, 5]
   * ```
   */
  maximum(this: Tensor, other: Operand): Tensor {
    return result(core.maximum(handle(this), operand(other)));
  }

  /**
   * The smaller of each pair. NaN wins.
   *
   * @example
   * ```ts
   * tensor([1, 5]).minimum(3).toArray(); // [1, 3]
   * ```
   */
  minimum(this: Tensor, other: Operand): Tensor {
    return result(core.minimum(handle(this), operand(other)));
  }

  /**
   * The angle of the point whose y is this and whose x is `other`, from -π to π.
   *
   * @example
   * ```ts
   * tensor([1, 0]).atan2(-1).toArray(); // [2.35619, 3.14159]
   * ```
   */
  atan2(this: Tensor, other: Operand): Tensor {
    return result(core.atan2(handle(this), operand(other)));
  }

  /**
   * `sqrt(this² + other²)`, with no overflow on the way.
   *
   * @example
   * ```ts
   * tensor([3, 5]).hypot(tensor([4, 12])).toArray(); // [5, 13]
   * ```
   */
  hypot(this: Tensor, other: Operand): Tensor {
    return result(core.hypot(handle(this), operand(other)));
  }

  /**
   * `log(exp(this) + exp(other))`, with no overflow on the way.
   *
   * @example
   * ```ts
   * tensor([0, 1000]).logAddExp(0).toArray(); // [0.69315, 1000]
   * ```
   */
  logAddExp(this: Tensor, other: Operand): Tensor {
    return result(core.logAddExp(handle(this), operand(other)));
  }

  /**
   * Keeps values between `min` and `max`, one of which may be left out. NaN stays.
   *
   * @example
   * ```ts
   * tensor([-2, 0.5, 3]).clamp(0, 1).toArray(); // [0, 0.5, 1]
   * ```
   */
  clamp(this: Tensor, min?: Optional<Operand>, max?: Optional<Operand>): Tensor {
    return result(core.clamp(handle(this), optionalOperand(min, "min"), optionalOperand(max, "max")));
  }

  /**
   * The point that is `weight` of the way from this to `end`.
   *
   * @example
   * ```ts
   * tensor([0, 4]).lerp(8, 0.25).toArray(); // [2, 5]
   * ```
   */
  lerp(this: Tensor, end: Operand, weight: Operand): Tensor {
    return result(core.lerp(handle(this), operand(end, "end"), operand(weight, "weight")));
  }
}
