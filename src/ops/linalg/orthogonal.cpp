// QR, and the eigenvalue and singular value decompositions. The tape knows ops of one output, so the factors
// are recorded as one flat tensor, of which the results are views.
#include "kernels/linalg/orthogonal.h"

#include <algorithm>

#include "autodiff/record.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/logic.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/matrix_stack.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"

namespace smolder::ops {
namespace {

namespace linalg = kernels::linalg;
using linalg::Matrix;

/// With fewer than three, the rest are not used.
struct Factors {
  Term at[3];
};

struct Factorization {
  /// Two numbers for each factor: its rows and columns.
  Dims sizes;
  bool (*kernel)(const Matrix& a, const Matrix* factors, linalg::Arena arena);
  Term (*gradient)(const Factors& factors, const Factors& cotangents);
};

Factors cut(Term flat, const Dims& batch, const Dims& sizes) {
  Factors factors = {flat, flat, flat};
  for (int k = 0; k < sizes.size(); k += 2) {
    const Dims shape = batch + sizes.slice(k, k + 2);
    factors.at[k / 2] = term(reshape, flat.head(0, elementCount(shape)), shape);
    flat = flat.tail(0, elementCount(shape));
  }
  return factors;
}

Factors factorize(Term a, const Factorization& how) {
  const Dims batch = batchOf(a);
  int64_t total = 0;
  for (int k = 0; k < how.sizes.size(); k += 2) total += elementCount(batch + how.sizes.slice(k, k + 2));
  const Term flat = unwritten({checkedSize(total)}, a->dtype());
  const Factors targets = cut(flat, batch, how.sizes);
  const Term work = workingCopy(a);
  const uint64_t bytes = linalg::arenaBytes(rowsOf(a), colsOf(a), itemSize(a->dtype()));
  forEachMatrix(a, bytes, "not finite; it must hold no NaN or infinity", [&](int index, linalg::Arena arena) {
    Matrix factors[3];
    for (int k = 0; 2 * k < how.sizes.size(); ++k) factors[k] = matrixAt(targets.at[k], index);
    return how.kernel(matrixAt(work, index), factors, arena);
  });
  Tensor& tracked = Terms::place();
  tracked = record(flat).wrt(a, [batch, how](Grad g, const Tensor& y) -> Tensor {
    const Terms scope;
    return how.gradient(cut(y, batch, how.sizes), cut(g, batch, how.sizes));
  });
  return cut(tracked, batch, how.sizes);
}

/// Equal or zero values matter only to a loss that tells their vectors apart, so here 0 / 0 is 0.
Term overGaps(Term x, Term gaps) { return over(x, term(where, term(logicalOr, x, gaps), gaps, number(1))); }

/// How far each pair of vectors, which are rows, turn toward each other.
Term turns(Term vectors, Term g, Term values) {
  const Term overlaps = vectors * g.t();
  return overGaps(overlaps - overlaps.t(), values - values.t());
}

Term diagonalOf(Term row) { return times(identity(colsOf(row), colsOf(row), row), row); }

/// The columns of `a` past the leading square are `q` times those of `r`.
Term qrGradient(const Factors& factors, const Factors& g) {
  const Term q = factors.at[0];
  const int size = colsOf(q);
  const Term r = factors.at[1].head(-1, size), gRest = g.at[1].tail(-1, size);
  const Term gq = g.at[0] + q * (factors.at[1].tail(-1, size) * gRest.t());
  const Term middle = mirrored(g.at[1].head(-1, size) * r.t() - q.t() * gq);
  return joined(solveFromRight(r, gq + q * middle), q * gRest, -1);
}

Term eigenGradient(const Factors& factors, const Factors& g) {
  const Term values = factors.at[0], vectors = factors.at[1];
  return vectors.t() * (turns(vectors, g.at[1], values + values) + diagonalOf(g.at[0])) * vectors;
}

Term singularGradient(const Factors& factors, const Factors& g) {
  const auto [uh, s, vh] = factors.at;
  const Term squares = times(s, s);
  const Term middle = times(turns(uh, g.at[0], squares), s) + times(s.t(), turns(vh, g.at[2], squares));
  return uh.t() * (middle + diagonalOf(g.at[1])) * vh;
}

Factors factorQr(Term a) {
  const int size = std::min(rowsOf(a), colsOf(a));
  const auto kernel = [](const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
    linalg::factorQr(matrix, factors[0], factors[1], arena);
    return true;
  };
  return factorize(a, {{rowsOf(a), size, size, colsOf(a)}, kernel, qrGradient});
}

bool singularKernel(const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
  return factorSingular(matrix, factors[0], factors[1], factors[2], arena);
}

/// The transpose of `u`, a row of `s`, and `vh` of matrices with no more columns than rows.
Factors factorTall(Term a) {
  const int size = colsOf(a);
  const Factorization how = {{size, size, 1, size, size, size}, singularKernel, singularGradient};
  if (rowsOf(a) == size) return factorize(a, how);

  // The SVD of `r = q.t() * a` serves. The gradient of QR needs full rank, so `q` is held fixed instead, and
  // `u` gets what `a` has outside it, `(a - q * r) * v / s`, which is zero but for its derivative. That is
  // exact to first order; higher orders take the whole gradient of QR.
  const bool isFirstOrder = __builtin_popcount(autodiff::levelsOf(a)) == 1;
  const auto [q, r, unused] = factorQr(isFirstOrder ? a.detached() : a).at;
  const Term inside = isFirstOrder ? q.t() * a : r;
  Factors factors = factorize(inside, how);
  const auto [uh, s, vh] = factors.at;
  factors.at[0] = uh * q.t();
  if (!isFirstOrder) return factors;
  const Term outside = vh.detached() * (a - q * inside).t();
  const auto overValues = [](Term g, Term, Term values) { return overGaps(g, values); };
  factors.at[0] = factors.at[0] + recorded(times(outside, number(0)), outside, s.detached().t(), overValues);
  return factors;
}

}  // namespace

Term singularValues(Term a) {
  const Term tall = (rowsOf(a) < colsOf(a) ? a.t() : a).detached();
  const int size = colsOf(tall);
  return factorize(tall, {{size, 0, 1, size, size, 0}, singularKernel, nullptr}).at[1].at(-2, 0);
}

Tensors qr(const Tensor& a) {
  const Terms scope;
  const Factors factors = factorQr(checkedMatrices(a));
  return resultsLike(a, {factors.at[0], factors.at[1]});
}

Tensors eigh(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedSquares(a);
  const int size = colsOf(a);
  const auto kernel = [](const Matrix& matrix, const Matrix* factors, linalg::Arena arena) {
    return factorEigen(matrix, factors[0], factors[1], arena);
  };
  const Factors factors = factorize(matrices, {{1, size, size, size}, kernel, eigenGradient});
  return resultsLike(a, {term(select, factors.at[0], a.rank() - 2, 0), factors.at[1].t()});
}

Tensors svd(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedMatrices(a);
  const bool isWide = rowsOf(a) < colsOf(a);
  const auto [uh, s, vh] = factorTall(isWide ? matrices.t() : matrices).at;
  return resultsLike(a, {(isWide ? vh : uh).t(), term(select, s, a.rank() - 2, 0), isWide ? uh : vh});
}

}  // namespace smolder::ops
