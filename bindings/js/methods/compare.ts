import { type Operand, operand } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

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
}
