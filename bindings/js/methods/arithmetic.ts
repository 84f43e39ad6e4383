import { type Operand, operand } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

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
   * Divides, with broadcasting. Integers give `float32`.
   *
   * @example
   * ```ts
   * tensor([1, 3]).div(2).toArray(); // [0.5, 1.5]
   * ```
   */
  div(this: Tensor, other: Operand): Tensor {
    return result(core.div(handle(this), operand(other)));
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
}
