#include "kernels/rope.h"

#include <cmath>

#include "autodiff/record.h"
#include "ops/attention.h"
#include "ops/cast.h"
#include "ops/dense_product.h"
#include "ops/layout.h"
#include "ops/math.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

struct Turn {
  double base;
  int offset;
  bool isInterleaved;
  /// -1 turns back, which is the gradient.
  int direction;
};

Tensor turned(const Tensor& x, const Turn& turn) {
  if (x.size() == 0) return x;
  const DType dtype = widened(x.dtype());
  const Tensor source = withContiguousRows(x, dtype);
  const Tensor angles = Tensor::empty({x.shape().end()[-2], x.shape().back() / 2}, dtype);
  kernels::writeAngles(angles.data(), dtype, angles.shape()[0], angles.shape()[1], turn.base, turn.offset,
                       turn.direction);
  const Tensor out = emptyRowsLike(source, x.shape(), dtype);
  kernels::turnPairs(x.shape(), out.strided(), source.strided(), cos(angles).data(), sin(angles).data(),
                     turn.isInterleaved);
  return record(cast(out, x.dtype())).wrt(x, [turn](Grad g) {
    return turned(g, {turn.base, turn.offset, turn.isInterleaved, -turn.direction});
  });
}

}  // namespace

Tensor rope(const Tensor& x, double base, int offset, bool isInterleaved) {
  requireFloat(x);
  requireRank(x, 2, kMaxRank);
  if (x.shape().back() % 2 != 0)
    fail(Fault::Shape, "features turn in pairs, so the last size of shape {} must be even", x.shape());
  if (base <= 0 || std::isinf(base)) fail(Fault::Argument, "base must be positive and finite, not {}", base);
  return turned(x, {base, offset, isInterleaved, 1});
}

}  // namespace smolder::ops
