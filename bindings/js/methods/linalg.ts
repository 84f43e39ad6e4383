import { flag, integer, type Optional, type Options, options, real, tensorHandle } from "../core/arguments.js";
import { handle, result, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

declare module "../core/tensor.js" {
  interface Tensor extends LinalgMethods {}
}

export class LinalgMethods {
  /**
   * The cross product of vectors of 3 along `dim`.
   *
   * @example
   * ```ts
   * tensor([1, 0, 0]).cross(tensor([0, 1, 0])).toArray(); // [0, 0, 1]
   * ```
   */
  cross(this: Tensor, other: Tensor, dim?: Optional<number>): Tensor {
    return result(core.cross(handle(this), tensorHandle(other, "other"), integer(dim, "dim", -1)));
  }

  /**
   * The sum of each matrix's diagonal.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [3, 4]]).trace().item(); // 5
   * ```
   */
  trace(this: Tensor): Tensor {
    return result(core.trace(handle(this)));
  }

  /**
   * The covariance matrix of the rows, whose columns are observations. `correction` defaults to 1.
   *
   * @example
   * ```ts
   * tensor([[0, 1, 2], [2, 1, 0]]).cov().toArray(); // [[1, -1], [-1, 1]]
   * ```
   */
  cov(this: Tensor, settings?: Options<{ correction: number }>): Tensor {
    return result(core.cov(handle(this), real(options(settings, ["correction"]).correction, "correction", 1)));
  }

  /**
   * The cosine of the angle between vectors along `dim`. A zero vector gives 0.
   *
   * @example
   * ```ts
   * tensor([1, 0]).cosineSimilarity(tensor([3, 4])).item(); // 0.6
   * ```
   */
  cosineSimilarity(this: Tensor, other: Tensor, dim?: Optional<number>): Tensor {
    return result(core.cosineSimilarity(handle(this), tensorHandle(other, "other"), integer(dim, "dim", -1)));
  }

  /**
   * Divides vectors along `dim` by their `p`-norm, or by `eps` if that is larger.
   *
   * @example
   * ```ts
   * tensor([3, 4]).normalize().toArray(); // [0.6, 0.8]
   * ```
   */
  normalize(this: Tensor, dim?: Optional<number>, settings?: Options<{ p: number; eps: number }>): Tensor {
    const { p, eps } = options(settings, ["p", "eps"]);
    return result(core.normalize(handle(this), integer(dim, "dim", -1), real(p, "p", 2), real(eps, "eps", 1e-12)));
  }

  /**
   * The determinant of each square matrix.
   *
   * @example
   * ```ts
   * tensor([[2, 1], [1, 3]]).det().item(); // 5
   * ```
   */
  det(this: Tensor): Tensor {
    return result(core.det(handle(this)));
  }

  /**
   * The inverse of each square matrix. A singular one is an `ArgumentError`. To apply it, `solve` is better.
   *
   * @example
   * ```ts
   * tensor([[2, 0], [0, 4]]).inverse().toArray(); // [[0.5, 0], [0, 0.25]]
   * ```
   */
  inverse(this: Tensor): Tensor {
    return result(core.inverse(handle(this)));
  }

  /**
   * The `x` with `this.matmul(x)` equal to `b`, which holds vectors or matrices. Batches broadcast.
   *
   * @example
   * ```ts
   * tensor([[2, 1], [1, 3]]).solve(tensor([4, 7])).toArray(); // [1, 2]
   * ```
   */
  solve(this: Tensor, b: Tensor): Tensor {
    return result(core.solve(handle(this), tensorHandle(b, "b")));
  }

  /**
   * Like `solve`, but reads only the lower triangle, or the upper one. `b` is one vector, or matrices.
   *
   * @example
   * ```ts
   * tensor([[2, 0], [1, 3]]).solveTriangular(tensor([2, 7])).toArray(); // [1, 2]
   * ```
   */
  solveTriangular(this: Tensor, b: Tensor, settings?: Options<{ upper: boolean }>): Tensor {
    const upper = flag(options(settings, ["upper"]).upper, "upper");
    return result(core.solveTriangular(handle(this), tensorHandle(b, "b"), upper));
  }

  /**
   * The lower triangle that, times its transpose, gives each positive definite matrix. Reads the lower triangle.
   *
   * @example
   * ```ts
   * tensor([[4, 2], [2, 10]]).cholesky().toArray(); // [[2, 0], [1, 3]]
   * ```
   */
  cholesky(this: Tensor): Tensor {
    return result(core.cholesky(handle(this)));
  }

  /**
   * A permutation, a unit lower triangle and an upper triangle whose product is each matrix.
   *
   * @example
   * ```ts
   * tensor([[1, 2], [2, 6]]).lu().u.toArray(); // [[2, 6], [0, -1]]
   * ```
   */
  lu(this: Tensor): { p: Tensor; l: Tensor; u: Tensor } {
    const [p, l, u] = results(core.lu(handle(this)));
    return { p, l, u };
  }

  /**
   * Orthonormal columns and an upper triangle whose product is each matrix, in the reduced form.
   *
   * @example
   * ```ts
   * tensor([[3], [4]]).qr().r.toArray(); // [[-5]]
   * ```
   */
  qr(this: Tensor): { q: Tensor; r: Tensor } {
    const [q, r] = results(core.qr(handle(this)));
    return { q, r };
  }

  /**
   * The reduced singular value decomposition, `u * diag(s) * vh`, with `s` falling.
   *
   * @example
   * ```ts
   * tensor([[0, 2], [3, 0], [0, 0]]).svd().s.toArray(); // [3, 2]
   * ```
   */
  svd(this: Tensor): { u: Tensor; s: Tensor; vh: Tensor } {
    const [u, s, vh] = results(core.svd(handle(this)));
    return { u, s, vh };
  }

  /**
   * The rising eigenvalues of each symmetric matrix, and its eigenvectors as columns. Reads the lower triangle.
   *
   * @example
   * ```ts
   * tensor([[2, 1], [1, 2]]).eigh().values.toArray(); // [1, 3]
   * ```
   */
  eigh(this: Tensor): { values: Tensor; vectors: Tensor } {
    const [values, vectors] = results(core.eigh(handle(this)));
    return { values, vectors };
  }
}
