import { type Operand, type Options, operand, options, real, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core, numberFrom } from "../core/wasm.js";

/** The relative tolerance, 1e-5 by default, and the absolute one, 1e-8 by default. */
export type Tolerances = Options<{ rtol: number; atol: number }>;

function tolerancesOf(settings: Tolerances) {
  const { rtol, atol } = options(settings, ["rtol", "atol"]);
  return [real(rtol, "rtol", 1e-5), real(atol, "atol", 1e-8)] as const;
}

declare module "../core/tensor.js" {
  interface Tensor extends CompareMethods {}
}

export class CompareMethods {
  /**
   * Where it is equal to `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).eq(2).toArray(); // [false, true, false]
   * ```
   */
  eq(this: Tensor, other: Operand): Tensor {
    return result(core.eq(handle(this), operand(other)));
  }

  /**
   * Where it is not equal to `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).ne(2).toArray(); // [true, false, true]
   * ```
   */
  ne(this: Tensor, other: Operand): Tensor {
    return result(core.ne(handle(this), operand(other)));
  }

  /**
   * Where it is less than `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).lt(2).toArray(); // [true, false, false]
   * ```
   */
  lt(this: Tensor, other: Operand): Tensor {
    return result(core.lt(handle(this), operand(other)));
  }

  /**
   * Where it is at most `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).le(2).toArray(); // [true, true, false]
   * ```
   */
  le(this: Tensor, other: Operand): Tensor {
    return result(core.le(handle(this), operand(other)));
  }

  /**
   * Where it is greater than `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).gt(2).toArray(); // [false, false, true]
   * ```
   */
  gt(this: Tensor, other: Operand): Tensor {
    return result(core.gt(handle(this), operand(other)));
  }

  /**
   * Where it is at least `other`, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).ge(2).toArray(); // [false, true, true]
   * ```
   */
  ge(this: Tensor, other: Operand): Tensor {
    return result(core.ge(handle(this), operand(other)));
  }

  /**
   * Where it is within `atol + rtol * abs(other)` of `other`, as `bool`. NaN is close to nothing.
   *
   * @example
   * ```ts
   * tensor([1, 1.1]).isClose(1.000001).toArray(); // [true, false]
   * ```
   */
  isClose(this: Tensor, other: Operand, settings?: Tolerances): Tensor {
    return result(core.isClose(handle(this), operand(other), ...tolerancesOf(settings)));
  }

  /**
   * Whether `isClose` holds everywhere.
   *
   * @example
   * ```ts
   * tensor([1, 1.1]).allClose(1, { atol: 0.2 }); // true
   * ```
   */
  allClose(this: Tensor, other: Operand, settings?: Tolerances): boolean {
    return numberFrom(core.allClose(handle(this), operand(other), ...tolerancesOf(settings))) !== 0;
  }

  /**
   * Where it is NaN, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, NaN]).isNan().toArray(); // [false, true]
   * ```
   */
  isNan(this: Tensor): Tensor {
    return result(core.isNan(handle(this)));
  }

  /**
   * Where it is infinite, of either sign, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, -Infinity, NaN]).isInf().toArray(); // [false, true, false]
   * ```
   */
  isInf(this: Tensor): Tensor {
    return result(core.isInf(handle(this)));
  }

  /**
   * Where it is neither infinite nor NaN, as `bool`.
   *
   * @example
   * ```ts
   * tensor([1, Infinity, NaN]).isFinite().toArray(); // [true, false, false]
   * ```
   */
  isFinite(this: Tensor): Tensor {
    return result(core.isFinite(handle(this)));
  }

  /**
   * Puts `value` where the `bool` tensor `mask`, which broadcasts, is true. The dtype stays.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).maskedFill(tensor([true, false, true]), 0).toArray(); // [0, 2, 0]
   * ```
   */
  maskedFill(this: Tensor, mask: Tensor, value: Operand): Tensor {
    return result(core.maskedFill(handle(this), tensorHandle(mask, "mask"), operand(value, "value")));
  }
}
