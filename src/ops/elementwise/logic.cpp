#include "ops/elementwise/logic.h"

#include "kernels/elementwise/bits.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "primitives/map.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

Tensor logical(const MapOp& op, const Tensor& a, const Tensor& b) {
  return map2(op, DType::Bool, cast(a, DType::Bool), cast(b, DType::Bool));
}

Tensor bitwise(const MapOp& op, const Tensor& a, const Tensor& b) {
  const DType dtype = resultType(a, b);
  if (isFloat(dtype))
    fail(Fault::DType, "needs integers or bool, not {}; convert with cast(\"int32\")", dtype);
  return map2(op, dtype, a, b);
}

Tensor shift(const MapOp& byEach, const MapOp& byNumber, const Tensor& x, const Tensor& count) {
  const DType dtype = resultType(x, count);
  const double places = count.isWeak() && isInteger(dtype) ? count.item() : -1;
  return places >= 0 && places < 8 * itemSize(dtype) ? map(byNumber, dtype, x, {places})
                                                     : bitwise(byEach, x, count);
}

}  // namespace

Tensor logicalAnd(const Tensor& a, const Tensor& b) { return logical(kernels::kAnd, a, b); }
Tensor logicalOr(const Tensor& a, const Tensor& b) { return logical(kernels::kOr, a, b); }
Tensor logicalXor(const Tensor& a, const Tensor& b) { return logical(kernels::kXor, a, b); }
Tensor logicalNot(const Tensor& x) { return x.dtype() == DType::Bool ? logicalXor(x, 1.0) : eq(x, 0.0); }

Tensor bitwiseAnd(const Tensor& a, const Tensor& b) { return bitwise(kernels::kAnd, a, b); }
Tensor bitwiseOr(const Tensor& a, const Tensor& b) { return bitwise(kernels::kOr, a, b); }
Tensor bitwiseXor(const Tensor& a, const Tensor& b) { return bitwise(kernels::kXor, a, b); }

Tensor bitwiseNot(const Tensor& x) {
  if (x.dtype() == DType::Bool) return logicalNot(x);
  return bitwiseXor(x, cast(cast(-1.0, DType::Int64), x.dtype()));  // Wraps to all ones.
}

Tensor shiftLeft(const Tensor& x, const Tensor& count) {
  return shift(kernels::kShiftLeft, kernels::kShiftLeftBy, x, count);
}
Tensor shiftRight(const Tensor& x, const Tensor& count) {
  return shift(kernels::kShiftRight, kernels::kShiftRightBy, x, count);
}

}  // namespace smolder::ops
