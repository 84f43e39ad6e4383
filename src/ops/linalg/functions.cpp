// Functions of whole matrices: the pseudo-inverse with what follows from it, and the exponential.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "ops/elementwise/special.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/matrix_stack.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/statistics.h"
#include "ops/shape/layout.h"

namespace smolder::ops {
namespace {

/// The share of the largest singular value up to which others count as zero. PyTorch's is the longer side
/// times the precision, which for many rows of float32 passes values that are far from zero. Past 64, this
/// one grows as rounding errors do.
double toleranceFor(Term a, std::optional<double> rtol) {
  const double side = std::max(rowsOf(a), colsOf(a));
  const double precision = a->dtype() == DType::Float32 ? FLT_EPSILON : DBL_EPSILON;
  return std::max(rtol.value_or(std::min(side, 8 * std::sqrt(side)) * precision), 0.0);
}

Term isSignificant(Term values, double tolerance) {
  return term(gt, values, times(values.head(-1, std::min(values.size(-1), 1)), number(tolerance)));
}

/// Of upper triangles. The product of the Frobenius norms of one and its inverse bounds its condition number,
/// which mostly shows that no singular value is dropped, at a tenth of the cost of finding them.
Term triangularPinv(Term r, double tolerance) {
  const Term inverse = solveUpper(r, identity(colsOf(r), colsOf(r), r));
  const auto size = [](Term x) { return term(norm, x, Dims{-2, -1}, false, 2); };
  const Term isRegular = term(lt, times(size(r), size(inverse)), number(1 / tolerance));
  if (term(all, isRegular, {}, false)->item() != 0) return inverse;
  const Tensors usv = svd(r);
  const Term inverses = either(isSignificant(usv[1], tolerance), over(number(1), usv[1]), number(0));
  return (Term(usv[0]) * times(inverses.unsqueezed(-1), usv[2])).t();
}

/// For `a` with no more columns than rows, so that no product is larger than it is. The rank counts as fixed.
Term pinvGradient(Term g, Term p, Term a) {
  const Term inside = g * p.t(), gram = p * p.t();
  const Term outside = g - (g * a) * p;
  const Term nullSpace = identity(colsOf(a), colsOf(a), a) - p * a;
  return (gram * outside + (nullSpace * inside - inside.t()) * p).t();
}

}  // namespace

Tensor pinv(const Tensor& a, std::optional<double> rtol) {
  const Terms scope;
  const Term matrices = checkedMatrices(a);
  if (rowsOf(a) < colsOf(a)) return term(pinv, Term(a).t(), rtol).t();
  const Tensors factors = qr(matrices.detached());
  const Term result = Term(factors[0]) * triangularPinv(factors[1], toleranceFor(matrices, rtol)).t();
  return recorded(result.t(), matrices, matrices, pinvGradient).as(a.dtype());
}

Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol) {
  const Terms scope;
  const Term matrices = checkedMatrices(a);
  const RightSide right(a, b, true);
  return right.finish(term(pinv, matrices.as(right.columns->dtype()), rtol) * right.columns);
}

Tensor matrixRank(const Tensor& a, std::optional<double> rtol) {
  const Terms scope;
  const Term matrices = checkedMatrices(a);
  return isSignificant(singularValues(matrices), toleranceFor(matrices, rtol)).summed(-1).as(DType::Int32);
}

// Each matrix is halved until its norm is at most 1, and the Taylor polynomial of that is squared as often.
Tensor matrixExp(const Tensor& a) {
  const Terms scope;
  const Term matrices = checkedSquares(a);
  if (a.size() == 0) return a;
  const Term norms = term(max, term(abs, matrices.detached()).summed(-2), Dims{-1}, true).unsqueezed(-1);
  const Term halvings = term(maximum, term(ceil, term(nanToNum, term(log2, norms), 0, 0, 0)), number(0));
  const Term x = times(matrices, term(pow, number(0.5), halvings));

  // By Paterson and Stockmeyer, a polynomial in x^4. What it leaves out is below 1 / 12!, or 1 / 20!.
  const Term square = x * x, fourth = square * square;
  const Term powers[] = {identity(colsOf(a), colsOf(a), x), x, square, square * x};
  const int terms = x->dtype() == DType::Float32 ? 12 : 20;
  double factorial = 1;
  for (int k = 1; k <= terms; ++k) factorial *= k;
  Tensor sum = 0.0;
  for (int k = terms - 1; k >= 0; --k) {
    const Terms step;
    factorial /= k + 1;
    sum = Term(sum) + times(powers[k % 4], number(1 / factorial));
    if (k % 4 == 0 && k > 0) sum = Term(sum) * fourth;
  }
  for (int left = static_cast<int>(term(max, halvings, {}, false)->item()); left > 0; --left) {
    const Terms step;
    sum = either(term(ge, halvings, number(left)), Term(sum) * sum, sum);
  }
  return Term(sum).as(a.dtype());
}

}  // namespace smolder::ops
