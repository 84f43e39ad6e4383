// What the factorizations share: checks, the walk over a batch, and a few ops that their gradients use.
#pragma once

#include "kernels/linalg/matrix.h"
#include "ops/terms.h"
#include "runtime/function_ref.h"

namespace smolder::ops {

inline int rowsOf(const Tensor& x) { return x.shape()[x.rank() - 2]; }
inline int colsOf(const Tensor& x) { return x.shape().back(); }
/// The batch dims of `x`, then `rest`.
Dims batchOf(const Tensor& x, const Dims& rest = {});

/// Float matrices in the dtype that they are computed in.
Term checkedMatrices(Term a);
Term checkedSquares(Term a);

/// The right-hand side of systems with the matrices `a`, checked.
struct RightSide {
  /// With `takesBatchOfVectors`, a `b` of the shape of `a` less its last dim holds vectors.
  RightSide(Term a, Term b, bool takesBatchOfVectors);
  /// The unknowns, in the form of `b` and in the dtype of the result.
  Term finish(Term x) const;

  bool isVector;
  DType dtype;
  /// In the dtype that the system is solved in.
  Term columns;
};

/// A row-major copy with no history, for a kernel to write over.
Term workingCopy(Term x);

/// The matrix at a row-major position of the batch.
kernels::linalg::Matrix matrixAt(const Tensor& x, int index);

/// Runs `body` on each position of the batch of `x`, with an arena of `bytes`. If it gives false for any,
/// that is an ArgumentError which says that the matrix is `problem`.
void forEachMatrix(const Tensor& x, uint64_t bytes, const char* problem,
                   FunctionRef<bool(int index, kernels::linalg::Arena arena)> body);

Term identity(int rows, int cols, Term like);
/// `inverse(upper) * b`, and `b * inverse(upper.t())`.
Term solveUpper(Term upper, Term b);
Term solveFromRight(Term upper, Term b);
/// Falling, and with no history.
Term singularValues(Term a);
/// The symmetric matrix with the upper triangle of `x`.
Term mirrored(Term x);
/// The results of an op, in the dtype of its input.
Tensors resultsLike(Term input, std::initializer_list<Term> results);

}  // namespace smolder::ops
