// Measures of vectors, each a few other ops.
#include "ops/arithmetic.h"
#include "ops/cast.h"
#include "ops/join.h"
#include "ops/layout.h"
#include "ops/linalg.h"
#include "ops/matrix_stack.h"
#include "ops/reduce.h"
#include "ops/slice.h"
#include "ops/statistics.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

Tensor unitVectors(const Tensor& x, int dim, double p, double eps) {
  const Tensor wide = cast(x, widened(floating(x.dtype())));
  return div(wide, clamp(norm(wide, Dims{dim}, true, p), eps, {}));
}

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b, int dim) {
  const Dims along = {normalizeDim(dim, a.rank())};
  if (a.rank() == 0 || a.rank() != b.rank() || a.shape()[along[0]] != 3 || b.shape()[along[0]] != 3)
    fail(Fault::Shape, "needs tensors of one rank with size 3 in dim {}, but got {} and {}", dim, a.shape(),
         b.shape());
  const DType dtype = resultType(a, b);
  const DType wide = isHalf(dtype) ? DType::Float32 : dtype;
  const Tensor x = cast(a, wide), y = cast(b, wide);
  const auto next = [&along](const Tensor& t) { return roll(t, {-1}, along); };
  return cast(next(sub(mul(x, next(y)), mul(next(x), y))), dtype);
}

Tensor trace(const Tensor& x) {
  requireRank(x, 2, kMaxRank);
  return sum(diagonal(x, 0, -2, -1), Dims{-1}, false);
}

Tensor cov(const Tensor& x, double correction) {
  requireRank(x, 0, 2);
  const DType dtype = floating(x.dtype());
  const Tensor rows = cast(x.rank() == 2 ? x : reshape(x, {1, x.size()}), widened(dtype));
  const Tensor centered = sub(rows, mean(rows, Dims{1}, true));
  const double freedom = colsOf(rows) - correction;
  return cast(squeeze(div(rowDots(centered, centered), freedom > 0 ? freedom : 0), {}), dtype);
}

Tensor cosineSimilarity(const Tensor& a, const Tensor& b, int dim) {
  constexpr double kLeastNorm = 1e-8;
  const Dims shape = broadcastShapes(a.shape(), b.shape());
  const int fromEnd = normalizeDim(dim, shape.size()) - (shape.empty() ? 1 : shape.size());
  // Only a side that is broadcast along `dim` itself has to be expanded for its norm.
  const auto unit = [&](const Tensor& x) {
    const bool isWhole =
        x.rank() >= -fromEnd && x.shape()[x.rank() + fromEnd] == shape[shape.size() + fromEnd];
    return unitVectors(isWhole ? x : expand(x, shape), fromEnd, 2, kLeastNorm);
  };
  return cast(sum(mul(unit(a), unit(b)), Dims{dim}, false), floating(resultType(a, b)));
}

Tensor normalize(const Tensor& x, int dim, double p, double eps) {
  return cast(unitVectors(x, dim, p, eps), floating(x.dtype()));
}

}  // namespace smolder::ops
