import {
  type Dims,
  dimList,
  integer,
  integerList,
  type Optional,
  optionalDimList,
  options,
  type Scalar,
  shapeList,
} from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { handle, result, type Shape, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { type DTypeOptions, full } from "../functions/filled.js";

function filledLike(x: Tensor, value: Scalar, settings: DTypeOptions): Tensor {
  const own = x.quantization ? "float32" : (x.dtype as PlainDType);
  return full(x.shape, value, { dtype: options(settings, ["dtype"]).dtype ?? own });
}

declare module "../core/tensor.js" {
  interface Tensor extends LayoutMethods {}
}

export class LayoutMethods {
  /**
   * The same elements in another shape, where one size may be -1. It copies only if no view can have that
   * shape.
   *
   * @example
   * ```ts
   * zeros([2, 6]).reshape([3, -1]).shape; // [3, 4]
   * ```
   */
  reshape(this: Tensor, shape: Shape): Tensor {
    return result(core.reshape(handle(this), shapeList(shape)));
  }

  /**
   * Merges the dims from `start` to `end`, both included; by default, all.
   *
   * @example
   * ```ts
   * zeros([2, 3, 4]).flatten(1).shape; // [2, 12]
   * ```
   */
  flatten(this: Tensor, start?: Optional<number>, end?: Optional<number>): Tensor {
    return result(core.flatten(handle(this), integer(start, "start", 0), integer(end, "end", -1)));
  }

  /**
   * Swaps the last two dims. For others, see `swapDims`.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).transpose().toArray(); // [[1, 3], [2, 4]]
   * ```
   */
  transpose(this: Tensor): Tensor {
    return result(core.transpose(handle(this)));
  }

  /**
   * Swaps two dims.
   *
   * @example
   * ```ts
   * zeros([2, 3, 4]).swapDims(0, 2).shape; // [4, 3, 2]
   * ```
   */
  swapDims(this: Tensor, a: number, b: number): Tensor {
    return result(core.swapDims(handle(this), integer(a, "the first dim"), integer(b, "the second dim")));
  }

  /**
   * Puts the dims in another order.
   *
   * @example
   * ```ts
   * zeros([2, 3, 4]).permute([2, 0, 1]).shape; // [4, 2, 3]
   * ```
   */
  permute(this: Tensor, order: readonly number[]): Tensor {
    return result(core.permute(handle(this), integerList(order, "order")));
  }

  /**
   * Moves one dim or several, and keeps the order of the others.
   *
   * @example
   * ```ts
   * zeros([2, 3, 4]).moveDim(0, -1).shape; // [3, 4, 2]
   * zeros([2, 3, 4]).moveDim([0, 1], [2, 1]).shape; // [4, 3, 2]
   * ```
   */
  moveDim(this: Tensor, from: Dims, to: Dims): Tensor {
    return result(core.moveDims(handle(this), dimList(from, "from"), dimList(to, "to")));
  }

  /**
   * Drops the dims of size 1: all of them, or those among `dims`.
   *
   * @example
   * ```ts
   * zeros([1, 3, 1]).squeeze(0).shape; // [3, 1]
   * ```
   */
  squeeze(this: Tensor, dims?: Optional<Dims>): Tensor {
    return result(core.squeeze(handle(this), optionalDimList(dims)));
  }

  /**
   * Adds a dim of size 1.
   *
   * @example
   * ```ts
   * zeros([3]).unsqueeze(0).shape; // [1, 3]
   * ```
   */
  unsqueeze(this: Tensor, dim: number): Tensor {
    return result(core.unsqueeze(handle(this), integer(dim, "dim")));
  }

  /**
   * Broadcasts to a shape without copying. A size of -1 keeps the tensor's own.
   *
   * @example
   * ```ts
   * tensor([1, 2]).expand([2, -1]).toArray(); // [[1, 2], [1, 2]]
   * ```
   */
  expand(this: Tensor, shape: Shape): Tensor {
    return result(core.expand(handle(this), shapeList(shape)));
  }

  /**
   * Reverses `dims`, or all dims.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).flip().toArray(); // [3, 2, 1]
   * ```
   */
  flip(this: Tensor, dims?: Optional<Dims>): Tensor {
    return result(core.flip(handle(this), optionalDimList(dims)));
  }

  /**
   * The same values, row-major in memory. Every op takes views, so this is never required.
   *
   * @example
   * ```ts
   * tensor([[1, 2]]).transpose().contiguous().toArray(); // [[1], [2]]
   * ```
   */
  contiguous(this: Tensor): Tensor {
    return result(core.contiguous(handle(this)));
  }

  /**
   * A dense copy. Tensors never change, so this is only for letting go of the larger tensor that a view shows, or
   * for a second tensor to update in place.
   *
   * @example
   * ```ts
   * tensor([1, 2]).clone().toArray(); // [1, 2]
   * ```
   */
  clone(this: Tensor): Tensor {
    return result(core.clone(handle(this)));
  }

  /**
   * Zeros of this shape and dtype.
   *
   * @example
   * ```ts
   * tensor([1, 2]).zerosLike().toArray(); // [0, 0]
   * ```
   */
  zerosLike(this: Tensor, settings?: DTypeOptions): Tensor {
    return filledLike(this, 0, settings);
  }

  /**
   * Ones of this shape and dtype.
   *
   * @example
   * ```ts
   * tensor([1, 2]).onesLike().toArray(); // [1, 1]
   * ```
   */
  onesLike(this: Tensor, settings?: DTypeOptions): Tensor {
    return filledLike(this, 1, settings);
  }

  /**
   * One value, in this shape and dtype.
   *
   * @example
   * ```ts
   * tensor([1, 2]).fullLike(7).toArray(); // [7, 7]
   * ```
   */
  fullLike(this: Tensor, value: Scalar, settings?: DTypeOptions): Tensor {
    return filledLike(this, value, settings);
  }
}
