#include "kernels/attention/rope.h"

#include <cmath>

#include "autodiff/record.h"
#include "ops/attention/rope.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/math.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "primitives/dense_product.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// The first or the second feature of each pair.
Tensor memberOf(const Tensor& x, int member, int pairs, bool isInterleaved) {
  if (!isInterleaved) return narrow(x, -1, member * pairs, pairs);
  return select(unfold(narrow(x, -1, 0, 2 * pairs), -1, 2, 2), -1, member);
}

void requireRows(const Tensor& x) {
  requireFloat(x);
  requireRank(x, 2, kMaxRank);
}

}  // namespace

Tensor rotatePairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved) {
  requireRows(x);
  requireRank(cosines, 1, x.rank(), "the cosines");
  const int pairs = cosines.shape().back();
  const int rest = x.shape().back() - pairs - pairs;
  if (pairs > x.shape().back() / 2 || sines.shape() != cosines.shape()) {
    fail(Fault::Shape, "cosines {} and sines {} must have one shape, and at most half of the features of {}",
         cosines.shape(), sines.shape(), x.shape());
  }
  const Dims shape = x.shape().with(x.rank() - 1, pairs);
  requireBroadcastsTo(cosines, shape, "the cosines");
  if (x.size() == 0 || pairs == 0) return x;

  const DType dtype = widened(x.dtype());
  const Tensor source = withContiguousRows(x.detached(), dtype);
  const Tensor out = emptyRowsLike(source, x.shape(), dtype);
  const auto table = [&](const Tensor& values) {
    const Tensor rows = withContiguousRows(values, dtype);
    return rows.view(rows.layout().expanded(shape));
  };
  kernels::rotatePairs(shape,
                       {out.strided(), source.strided(), table(cosines).strided(), table(sines).strided()},
                       isInterleaved);
  if (rest > 0) fill(narrow(out, -1, 2 * pairs, rest), narrow(source, -1, 2 * pairs, rest));
  const auto times = [x, pairs, isInterleaved](Grad g, int ofCotangent, int ofInput) {
    return mul(memberOf(g, ofCotangent, pairs, isInterleaved), memberOf(x, ofInput, pairs, isInterleaved));
  };
  return record(cast(out, x.dtype()))
      .wrt(x, [cosines, sines,
               isInterleaved](Grad g) { return rotatePairs(g, cosines, neg(sines), isInterleaved); })
      .wrt(cosines, [times](Grad g) { return add(times(g, 0, 0), times(g, 1, 1)); })
      .wrt(sines, [times](Grad g) { return sub(times(g, 1, 0), times(g, 0, 1)); });
}

Tensor rope(const Tensor& x, double base, int offset, bool isInterleaved, const Tensor& positions) {
  requireRows(x);
  if (x.shape().back() % 2 != 0)
    fail(Fault::Shape, "features rotate in pairs, so the last size of shape {} must be even", x.shape());
  if (base <= 0 || std::isinf(base)) fail(Fault::Argument, "base must be positive and finite, not {}", base);
  const Dims rows = x.shape().slice(0, x.rank() - 1);
  Dims shape{rows.back()};
  Tensor given;
  if (positions) {
    requireRank(positions, 1, rows.size(), "positions");
    shape = positions.shape();
    while (shape.size() < rows.size()) shape.insert(shape.size() - 1, 1);
    given = reshape(contiguous(cast(positions.detached(), DType::Float64)), shape);
    requireBroadcastsTo(given, rows, "positions");
  }
  if (x.size() == 0) return x;
  const int pairs = x.shape().back() / 2;
  Tensor angles = Tensor::empty(shape + Dims{pairs}, widened(x.dtype()));
  kernels::writeAngles(angles.data(), angles.dtype(), given ? given.data<double>() : nullptr,
                       angles.size() / pairs, pairs, base, offset);
  angles = record(angles).refusing(positions, "rope has no gradient for its positions; detach() them");
  return rotatePairs(x, cos(angles), sin(angles), isInterleaved);
}

}  // namespace smolder::ops
