import {
  type Dims,
  dimList,
  expected,
  integer,
  type Optional,
  type Options,
  optionalReal,
  options,
  real,
  tensorHandle,
} from "../core/arguments.js";
import { handle, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** Singular values up to `rtol` times the largest count as zero. The default is about the size of rounding errors. */
export type RankOptions = Options<{ rtol: number }>;

const rtolOf = (settings: RankOptions) => optionalReal(options(settings, ["rtol"]).rtol, "rtol");

function pairedDims(dims: unknown, rank: number): unknown[] {
  if (Array.isArray(dims) && dims.length === 2) return dims;
  const length = integer(dims, "dims", 2);
  if (length < 0 || length > rank) expected("dims", `from 0 to ${rank}, or two lists`, length);
  return [-length, 0].map((first) => Array.from({ length }, (_, dim) => first + dim));
}

declare module "../core/tensor.js" {
  interface Tensor extends MatricesMethods {}
}

export class MatricesMethods {
  /**
   * A matrix with this vector on a diagonal, or that diagonal of this matrix. A positive `offset` is above the main one.
   *
   * @example
   * ```ts
   * tensor([1, 2]).diag().toArray(); // [[1, 0], [0, 2]]
   * ```
   */
  diag(this: Tensor, offset?: Optional<number>): Tensor {
    return result(core.diag(handle(this), integer(offset, "offset", 0)));
  }

  /**
   * The Kronecker product: `other` times each element, in that element's place.
   *
   * @example
   * ```ts
   * tensor([1, 2]).kron(tensor([1, 10])).toArray(); // [1, 10, 2, 20]
   * ```
   */
  kron(this: Tensor, other: Tensor): Tensor {
    return result(core.kron(handle(this), tensorHandle(other, "other")));
  }

  /**
   * Sums products over the last `dims` dims of this tensor and the first of `other`, two by default; or over the dims
   * that two lists pair up.
   *
   * @example
   * ```ts
   * ones([2, 3, 4]).tensordot(ones([3, 4, 5])).shape; // [2, 5]
   * ones([2, 3]).tensordot(ones([2, 5]), [[0], [0]]).shape; // [3, 5]
   * ```
   */
  tensordot(this: Tensor, other: Tensor, dims?: Optional<number | readonly [own: Dims, others: Dims]>): Tensor {
    const [own, others] = pairedDims(dims, this.rank);
    return result(
      core.tensordot(handle(this), tensorHandle(other, "other"), dimList(own, "dims"), dimList(others, "dims")),
    );
  }

  /**
   * The distance from each row to each row of `other`, in the norm `p`, which is 2 by default.
   *
   * @example
   * ```ts
   * tensor([[0, 0]]).cdist(tensor([[3, 4], [0, 1]])).toArray(); // [[5, 1]]
   * ```
   */
  cdist(this: Tensor, other: Tensor, settings?: Options<{ p: number }>): Tensor {
    return result(core.cdist(handle(this), tensorHandle(other, "other"), real(options(settings, ["p"]).p, "p", 2)));
  }

  /**
   * The `x` that brings `this.matmul(x)` nearest to `b`, and of those the one of least norm. `b` is as for `solve`.
   *
   * @example
   * ```ts
   * tensor([[1, 0], [1, 1], [1, 2]]).lstsq(tensor([1, 3, 5])).toArray(); // [1.000, 2.000]
   * ```
   */
  lstsq(this: Tensor, b: Tensor, settings?: RankOptions): Tensor {
    return result(core.lstsq(handle(this), tensorHandle(b, "b"), rtolOf(settings)));
  }

  /**
   * The pseudo-inverse of each matrix.
   *
   * @example
   * ```ts
   * tensor([[2, 0], [0, 0]]).pinv().toArray(); // [[0.5, 0], [0, 0]]
   * ```
   */
  pinv(this: Tensor, settings?: RankOptions): Tensor {
    return result(core.pinv(handle(this), rtolOf(settings)));
  }

  /**
   * The `int32` rank of each matrix.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [2, 4]]).matrixRank().item(); // 1
   * ```
   */
  matrixRank(this: Tensor, settings?: RankOptions): Tensor {
    return result(core.matrixRank(handle(this), rtolOf(settings)));
  }

  /**
   * The exponential of each square matrix.
   *
   * @example
   * ```ts
   * tensor([[0, 1], [0, 0]]).matrixExp().toArray(); // [[1, 1], [0, 1]]
   * ```
   */
  matrixExp(this: Tensor): Tensor {
    return result(core.matrixExp(handle(this)));
  }

  /**
   * The sign of each determinant and the logarithm of its size, which stays in range where `det` would not.
   *
   * @example
   * ```ts
   * const { sign, logAbsDet } = eye(101).mul(-10).slogdet();
   * sign.item(); // -1
   * logAbsDet.item(); // 232.56
   * ```
   */
  slogdet(this: Tensor): { sign: Tensor; logAbsDet: Tensor } {
    const [sign, logAbsDet] = results(core.slogdet(handle(this)));
    return { sign, logAbsDet };
  }
}
