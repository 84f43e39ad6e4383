// QR, and the eigenvalue and singular value decompositions. The tape knows ops of one output, so the factors
// are recorded as one flat tensor, of which the results are views. Below, x' is the transpose of x.
#include <algorithm>

#include "autodiff/record.h"
#include "kernels/linalg/orthogonal.h"
#include "ops/arithmetic.h"
#include "ops/cast.h"
#include "ops/compare.h"
#include "ops/create.h"
#include "ops/join.h"
#include "ops/layout.h"
#include "ops/linalg.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/matrix_stack.h"
#include "ops/slice.h"

namespace smolder::ops {
namespace {

namespace linalg = kernels::linalg;
using linalg::Matrix;

constexpr int kMostFactors = 3;

struct Factorization {
  /// Two numbers for each factor: its rows and columns.
  Dims sizes;
  bool (*kernel)(const Matrix& a, const Matrix* factors, linalg::Arena arena);
  Tensor (*gradient)(const Tensors& factors, const Tensors& cotangents);
};

Tensors cut(const Tensor& flat, const Dims& batch, const Dims& sizes) {
  Tensors factors;
  for (int k = 0, start = 0; k < sizes.size(); k += 2) {
    const Dims shape = batch + sizes.slice(k, k + 2);
    factors.push_back(reshape(narrow(flat, 0, start, elementCount(shape)), shape));
    start += factors.back().size();
  }
  return factors;
}

Tensors factorize(const Tensor& a, const Factorization& how) {
  const Dims batch = batchOf(a);
  int64_t total = 0;
  for (int k = 0; k < how.sizes.size(); k += 2) total += elementCount(batch + how.sizes.slice(k, k + 2));
  const Tensor flat = Tensor::empty({checkedSize(total)}, a.dtype());
  const Tensors targets = cut(flat, batch, how.sizes);
  const Tensor work = workingCopy(a);
  const uint64_t bytes = linalg::arenaBytes(rowsOf(a), colsOf(a), itemSize(a.dtype()));
  forEachMatrix(a, bytes, "not finite; it must hold no NaN or infinity", [&](int index, linalg::Arena arena) {
    Matrix factors[kMostFactors];
    for (size_t k = 0; k < targets.size(); ++k) factors[k] = matrixAt(targets[k], index);
    return how.kernel(matrixAt(work, index), factors, arena);
  });
  const Tensor recorded = record(flat).wrt(a, [batch, how](Grad g, const Tensor& y) {
    return how.gradient(cut(y, batch, how.sizes), cut(g, batch, how.sizes));
  });
  return cut(recorded, batch, how.sizes);
}

Tensors inType(Tensors factors, const Tensor& like) {
  for (Tensor& factor : factors) factor = cast(factor, like.dtype());
  return factors;
}

/// `(x - x') / (row - row')`. Equal values matter only to a loss that tells their vectors apart, so 0 / 0 is
/// 0.
Tensor skewOverGaps(const Tensor& x, const Tensor& row) {
  const Tensor skew = sub(x, transpose(x));
  const Tensor gaps = sub(row, transpose(row));
  return div(skew, where(logicalOr(skew, gaps), gaps, 1));
}

Tensor plusDiagonal(const Tensor& x, const Tensor& row) {
  return add(x, mul(eye(colsOf(row), colsOf(row), row.dtype()), row));
}

/// `(gq + q * mirrored(gr r' - q' gq)) * inverse(r')` for a square `r`. Further columns of `a` are `q` times
/// those of `r`.
Tensor qrGradient(const Tensors& factors, const Tensors& g) {
  const Tensor& q = factors[0];
  const int size = colsOf(q), extra = colsOf(factors[1]) - size;
  const Tensor r = narrow(factors[1], -1, 0, size);
  const Tensor gRest = narrow(g[1], -1, size, extra);
  const Tensor gq = add(g[0], rowDots(matmul(q, narrow(factors[1], -1, size, extra)), gRest));
  const Tensor middle = mirrored(sub(rowDots(narrow(g[1], -1, 0, size), r), columnDots(q, gq)));
  return cat({solveFromRight(r, add(gq, matmul(q, middle))), matmul(q, gRest)}, -1);
}

/// The vectors are rows, here and in the next.
Tensor eigenGradient(const Tensors& factors, const Tensors& g) {
  const Tensor& vectors = factors[1];
  const Tensor turns = mul(skewOverGaps(rowDots(vectors, g[1]), factors[0]), 0.5);
  return columnDots(vectors, matmul(plusDiagonal(turns, g[0]), vectors));
}

Tensor singularGradient(const Tensors& factors, const Tensors& g) {
  const Tensor& s = factors[1];
  const Tensor squares = mul(s, s);
  const Tensor ofLeft = mul(skewOverGaps(rowDots(factors[0], g[0]), squares), s);
  const Tensor ofRight = mul(transpose(s), skewOverGaps(rowDots(factors[2], g[2]), squares));
  return columnDots(factors[0], matmul(plusDiagonal(add(ofLeft, ofRight), g[1]), factors[2]));
}

Tensors factorQr(const Tensor& a) {
  const int size = std::min(rowsOf(a), colsOf(a));
  const auto kernel = [](const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
    linalg::factorQr(matrix, factors[0], factors[1], arena);
    return true;
  };
  return factorize(a, {{rowsOf(a), size, size, colsOf(a)}, kernel, qrGradient});
}

/// `u'`, a row of `s`, and `vh` of matrices with no more columns than rows.
Tensors factorTall(const Tensor& a) {
  const int size = colsOf(a);
  const auto kernel = [](const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
    return factorSingular(matrix, factors[0], factors[1], factors[2], arena);
  };
  const Factorization how = {{size, size, 1, size, size, size}, kernel, singularGradient};
  if (rowsOf(a) == size) return factorize(a, how);

  // The SVD of `r = q' a` serves. The gradient of QR needs full rank, so `q` is held fixed instead, and `u`
  // gets what `a` has outside it: `(a - q r) v / s`, which is zero but for its derivative. That is exact to
  // first order, and higher orders take the whole gradient of QR.
  const bool isFirstOrder = __builtin_popcount(autodiff::levelsOf(a)) == 1;
  const Tensors reduced = factorQr(isFirstOrder ? a.detached() : a);
  const Tensor& q = reduced[0];
  const Tensor r = record(reduced[1].detached()).wrt(a, [q](Grad g) { return matmul(q, g); });
  Tensors factors = factorize(isFirstOrder ? r : reduced[1], how);
  factors[0] = rowDots(factors[0], q);
  if (!isFirstOrder) return factors;
  const auto outside = [q, s = transpose(factors[1]), vh = factors[2]](Grad g) {
    const Tensor rest = sub(g, rowDots(matmul(g, q), q));
    return columnDots(div(rest, where(logicalOr(rest, s), s, 1)), vh);
  };
  factors[0] = record(factors[0].detached()).wrt(factors[0]).wrt(a, outside);
  return factors;
}

}  // namespace

Tensors qr(const Tensor& a) { return inType(factorQr(checkedMatrices(a)), a); }

Tensors eigh(const Tensor& a) {
  const Tensor matrices = checkedSquares(a);
  const int size = colsOf(a);
  const auto kernel = [](const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
    return factorEigen(matrix, factors[0], factors[1], arena);
  };
  const Tensors factors = factorize(matrices, {{1, size, size, size}, kernel, eigenGradient});
  return inType({select(factors[0], a.rank() - 2, 0), transpose(factors[1])}, a);
}

Tensors svd(const Tensor& a) {
  const Tensor matrices = checkedMatrices(a);
  const bool isWide = rowsOf(a) < colsOf(a);
  const Tensors factors = factorTall(isWide ? transpose(matrices) : matrices);
  return inType(
      {transpose(factors[isWide ? 2 : 0]), select(factors[1], a.rank() - 2, 0), factors[isWide ? 0 : 2]}, a);
}

}  // namespace smolder::ops
