// Measures of vectors, each a few other ops.
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/math.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/matrix_stack.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/statistics.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

Term unitVectors(Term x, int dim, double p, double eps) {
  const Term wide = x.widened();
  return over(wide, term(clamp, term(norm, wide, Dims{dim}, true, p), number(eps), Terms::place()));
}

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b, int dim) {
  const Terms scope;
  const int along = normalizeDim(dim, a.rank());
  if (a.rank() == 0 || a.rank() != b.rank() || a.shape()[along] != 3 || b.shape()[along] != 3)
    fail(Fault::Shape, "needs tensors of one rank with size 3 in dim {}, but got {} and {}", dim, a.shape(),
         b.shape());
  const DType dtype = resultType(a, b);
  const DType wide = isHalf(dtype) ? DType::Float32 : dtype;
  const Term x = Term(a).as(wide), y = Term(b).as(wide);
  const auto next = [along](Term t) { return joined(t.tail(along, 1), t.head(along, 1), along); };
  return next(times(x, next(y)) - times(next(x), y)).as(dtype);
}

Tensor trace(const Tensor& x) {
  requireRank(x, 2, kMaxRank);
  return sum(diagonal(x, 0, -2, -1), Dims{-1}, false);
}

Tensor cov(const Tensor& x, double correction) {
  const Terms scope;
  requireRank(x, 0, 2);
  const Term rows = (x.rank() == 2 ? Term(x) : Term(x).reshaped({1, x.size()})).widened();
  const Term centered = rows - term(mean, rows, Dims{1}, true);
  const double freedom = colsOf(rows) - correction;
  return squeeze(over(centered * centered.t(), number(freedom > 0 ? freedom : 0)).as(floating(x.dtype())),
                 {});
}

Tensor corrcoef(const Tensor& x) {
  const Terms scope;
  const Term moments = term(cov, Term(x).widened(), 1);
  const bool isSingle = moments->rank() == 0;
  const Term deviations = term(sqrt, isSingle ? moments : term(diagonal, moments, 0, 0, 1));
  const Term ratios = over(over(moments, deviations), isSingle ? deviations : deviations.unsqueezed(1));
  return term(clamp, ratios, number(-1), number(1)).as(floating(x.dtype()));
}

Tensor cosineSimilarity(const Tensor& a, const Tensor& b, int dim) {
  constexpr double kLeastNorm = 1e-8;
  const Terms scope;
  const Dims shape = broadcastShapes(a.shape(), b.shape());
  const int fromEnd = normalizeDim(dim, shape.size()) - (shape.empty() ? 1 : shape.size());
  // Only a side that is broadcast along `dim` itself has to be expanded for its norm.
  const auto unit = [&](Term x) {
    const bool isWhole =
        x->rank() >= -fromEnd && x->shape()[x->rank() + fromEnd] == shape[shape.size() + fromEnd];
    return unitVectors(isWhole ? x : term(expand, x, shape), fromEnd, 2, kLeastNorm);
  };
  return term(sum, times(unit(a), unit(b)), Dims{dim}, false).as(floating(resultType(a, b)));
}

Tensor normalize(const Tensor& x, int dim, double p, double eps) {
  const Terms scope;
  return unitVectors(x, dim, p, eps).as(floating(x.dtype()));
}

}  // namespace smolder::ops
