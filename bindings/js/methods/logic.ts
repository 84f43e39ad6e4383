import { type Operand, operand } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

declare module "../core/tensor.js" {
  interface Tensor extends LogicMethods {}
}

export class LogicMethods {
  /**
   * Where both are not zero, as `bool`.
   *
   * @example
   * ```ts
   * tensor([true, true, false]).logicalAnd(tensor([1, 0, 1])).toArray(); // [true, false, false]
   * ```
   */
  logicalAnd(this: Tensor, other: Operand): Tensor {
    return result(core.logicalAnd(handle(this), operand(other)));
  }

  /**
   * Where at least one is not zero, as `bool`.
   *
   * @example
   * ```ts
   * tensor([true, false, false]).logicalOr(tensor([0, 0, 1])).toArray(); // [true, false, true]
   * ```
   */
  logicalOr(this: Tensor, other: Operand): Tensor {
    return result(core.logicalOr(handle(this), operand(other)));
  }

  /**
   * Where exactly one is not zero, as `bool`.
   *
   * @example
   * ```ts
   * tensor([true, true, false]).logicalXor(tensor([1, 0, 1])).toArray(); // [false, true, true]
   * ```
   */
  logicalXor(this: Tensor, other: Operand): Tensor {
    return result(core.logicalXor(handle(this), operand(other)));
  }

  /**
   * Where it is zero, as `bool`.
   *
   * @example
   * ```ts
   * tensor([0, 2]).logicalNot().toArray(); // [true, false]
   * ```
   */
  logicalNot(this: Tensor): Tensor {
    return result(core.logicalNot(handle(this)));
  }

  /**
   * The bits that both integers have.
   *
   * @example
   * ```ts
   * tensor([5, 6], { dtype: "int32" }).bitwiseAnd(3).toArray(); // [1, 2]
   * ```
   */
  bitwiseAnd(this: Tensor, other: Operand): Tensor {
    return result(core.bitwiseAnd(handle(this), operand(other)));
  }

  /**
   * The bits that either integer has.
   *
   * @example
   * ```ts
   * tensor([4, 6], { dtype: "int32" }).bitwiseOr(1).toArray(); // [5, 7]
   * ```
   */
  bitwiseOr(this: Tensor, other: Operand): Tensor {
    return result(core.bitwiseOr(handle(this), operand(other)));
  }

  /**
   * The bits that exactly one of the integers has.
   *
   * @example
   * ```ts
   * tensor([5, 6], { dtype: "int32" }).bitwiseXor(3).toArray(); // [6, 5]
   * ```
   */
  bitwiseXor(this: Tensor, other: Operand): Tensor {
    return result(core.bitwiseXor(handle(this), operand(other)));
  }

  /**
   * Inverts the bits of integers, and the truth of `bool`.
   *
   * @example
   * ```ts
   * tensor([0, 5], { dtype: "int32" }).bitwiseNot().toArray(); // [-1, -6]
   * ```
   */
  bitwiseNot(this: Tensor): Tensor {
    return result(core.bitwiseNot(handle(this)));
  }

  /**
   * Shifts integers left by `other` bits. The dtype's width or more gives 0.
   *
   * @example
   * ```ts
   * tensor([1, 3], { dtype: "int32" }).shiftLeft(2).toArray(); // [4, 12]
   * ```
   */
  shiftLeft(this: Tensor, other: Operand): Tensor {
    return result(core.shiftLeft(handle(this), operand(other)));
  }

  /**
   * Shifts integers right by `other` bits. Signed dtypes keep their sign.
   *
   * @example
   * ```ts
   * tensor([12, -8], { dtype: "int32" }).shiftRight(2).toArray(); // [3, -2]
   * ```
   */
  shiftRight(this: Tensor, other: Operand): Tensor {
    return result(core.shiftRight(handle(this), operand(other)));
  }
}
