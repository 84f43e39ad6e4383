import { type Optional, optionalHandle, tensorHandle } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

declare module "../core/tensor.js" {
  interface Tensor extends ProductsMethods {}
}

export class ProductsMethods {
  /**
   * The matrix product over the last two dims; the leading dims broadcast. A vector counts as one row on the
   * left and as one column on the right. Integers wrap, and half floats are summed in `float32`.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).matmul(tensor([[5, 6], [7, 8]])).toArray(); // [[19, 22], [43, 50]]
   * tensor([[1, 2], [3, 4]]).matmul(tensor([1, 1])).toArray(); // [3, 7]
   * ```
   */
  matmul(this: Tensor, other: Tensor): Tensor {
    return result(core.matmul(handle(this), tensorHandle(other, "other")));
  }

  /**
   * A dense layer: the product with the transpose of `weight`, which is `[outputs, inputs]`, plus `bias`.
   * A half-float or quantized weight is read as it is, and never expanded whole.
   *
   * @example
   * ```ts
   * tensor([1, 2]).linear(tensor([[1, 0], [1, 1], [0, 3]]), tensor([10, 20, 30])).toArray(); // [11, 23, 36]
   * ```
   */
  linear(this: Tensor, weight: Tensor, bias?: Optional<Tensor>): Tensor {
    return result(core.linear(handle(this), tensorHandle(weight, "weight"), optionalHandle(bias, "bias")));
  }

  /**
   * The inner product of two vectors of one length.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).dot(tensor([4, 5, 6])).item(); // 32
   * ```
   */
  dot(this: Tensor, other: Tensor): Tensor {
    return result(core.dot(handle(this), tensorHandle(other, "other")));
  }

  /**
   * Each element of this vector times each of `other`, as a matrix.
   *
   * @example
   * ```ts
   * tensor([1, 2]).outer(tensor([3, 4, 5])).toArray(); // [[3, 4, 5], [6, 8, 10]]
   * ```
   */
  outer(this: Tensor, other: Tensor): Tensor {
    return result(core.outer(handle(this), tensorHandle(other, "other")));
  }
}
