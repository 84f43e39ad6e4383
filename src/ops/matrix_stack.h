// What the factorizations share: checks, the walk over a batch, and a few ops that their gradients use.
#pragma once

#include "kernels/linalg/matrix.h"
#include "runtime/function_ref.h"
#include "tensor/tensor.h"

namespace smolder::ops {

inline int rowsOf(const Tensor& x) { return x.shape()[x.rank() - 2]; }
inline int colsOf(const Tensor& x) { return x.shape().back(); }
/// The batch dims of `x`, then `rest`.
Dims batchOf(const Tensor& x, const Dims& rest = {});

/// Float matrices in the dtype that they are computed in.
Tensor checkedMatrices(const Tensor& a);
Tensor checkedSquares(const Tensor& a);

/// A row-major copy with no history, for a kernel to write over.
Tensor workingCopy(const Tensor& x);

/// The matrix at a row-major position of the batch.
kernels::linalg::Matrix matrixAt(const Tensor& x, int index);

/// Runs `body` on each position of the batch of `x`, with an arena of `bytes`. If it gives false for any,
/// that is an ArgumentError which says that the matrix is `problem`.
void forEachMatrix(const Tensor& x, uint64_t bytes, const char* problem,
                   FunctionRef<bool(int index, kernels::linalg::Arena arena)> body);

/// `transpose(a) * b` and `a * transpose(b)`.
Tensor columnDots(const Tensor& a, const Tensor& b);
Tensor rowDots(const Tensor& a, const Tensor& b);
/// `b * inverse(transpose(upper))`.
Tensor solveFromRight(const Tensor& upper, const Tensor& b);
/// The symmetric matrix with the upper triangle of `x`.
Tensor mirrored(const Tensor& x);

}  // namespace smolder::ops
