#include "kernels/attention/rope.h"

#include <cmath>

#include "autodiff/record.h"
#include "ops/attention/rope.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/math.h"
#include "ops/shape/layout.h"
#include "primitives/dense_product.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

struct Rotation {
  double base;
  int offset;
  bool isInterleaved;
  /// -1 rotates back, which is the gradient.
  int direction;
};

Tensor rotated(const Tensor& x, const Rotation& rotation) {
  if (x.size() == 0) return x;
  const DType dtype = widened(x.dtype());
  const Tensor source = withContiguousRows(x, dtype);
  const Tensor angles = Tensor::empty({x.shape().end()[-2], x.shape().back() / 2}, dtype);
  kernels::writeAngles(angles.data(), dtype, angles.shape()[0], angles.shape()[1], rotation.base,
                       rotation.offset, rotation.direction);
  const Tensor out = emptyRowsLike(source, x.shape(), dtype);
  kernels::rotatePairs(x.shape(), out.strided(), source.strided(), cos(angles).data(), sin(angles).data(),
                       rotation.isInterleaved);
  return record(cast(out, x.dtype())).wrt(x, [rotation](Grad g) {
    return rotated(g, {rotation.base, rotation.offset, rotation.isInterleaved, -rotation.direction});
  });
}

}  // namespace

Tensor rope(const Tensor& x, double base, int offset, bool isInterleaved) {
  requireFloat(x);
  requireRank(x, 2, kMaxRank);
  if (x.shape().back() % 2 != 0)
    fail(Fault::Shape, "features turn in pairs, so the last size of shape {} must be even", x.shape());
  if (base <= 0 || std::isinf(base)) fail(Fault::Argument, "base must be positive and finite, not {}", base);
  return rotated(x, {base, offset, isInterleaved, 1});
}

}  // namespace smolder::ops
