#include "ops/elementwise/compare.h"

#include "autodiff/record.h"
#include "kernels/elementwise/compare.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/reduce/reduce.h"
#include "primitives/map.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

Tensor compare(const MapOp& op, const Tensor& a, const Tensor& b) {
  const DType dtype = resultType(a, b);
  const Tensor& number = a.isWeak() ? a : b;
  if (!number.isWeak() || fitsIn(number, dtype)) return map2(op, dtype, a, b);
  // A number outside the dtype's range compares with every element as it does with zero.
  const Tensor zero = zeros((a.isWeak() ? b : a).shape(), DType::Bool);
  return map2(op, DType::Float64, a.isWeak() ? a : zero, a.isWeak() ? zero : b);
}

}  // namespace

Tensor eq(const Tensor& a, const Tensor& b) { return compare(kernels::kEqual, a, b); }
Tensor ne(const Tensor& a, const Tensor& b) { return compare(kernels::kNotEqual, a, b); }
Tensor lt(const Tensor& a, const Tensor& b) { return compare(kernels::kLess, a, b); }
Tensor le(const Tensor& a, const Tensor& b) { return compare(kernels::kLessOrEqual, a, b); }
Tensor gt(const Tensor& a, const Tensor& b) { return lt(b, a); }
Tensor ge(const Tensor& a, const Tensor& b) { return le(b, a); }

Tensor isNan(const Tensor& x) { return map(kernels::kIsNan, floating(x.dtype()), x); }
Tensor isInf(const Tensor& x) { return map(kernels::kIsInf, floating(x.dtype()), x); }
Tensor isFinite(const Tensor& x) { return map(kernels::kIsFinite, floating(x.dtype()), x); }

Tensor isClose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  if (rtol < 0 || atol < 0)
    fail(Fault::Argument, "rtol and atol must be at least 0, but are {} and {}", rtol, atol);
  const DType dtype = resultType(a, b);
  if (isFloat(dtype)) return map2(kernels::kIsClose, dtype, a, b, {rtol, atol});
  return rtol == 0 && atol < 1 ? eq(a, b) : map2(kernels::kIsClose, DType::Float64, a, b, {rtol, atol});
}

double allClose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  const Tensor each = isClose(a, b, rtol, atol);
  return each.size() == 0 ? 1 : min(each, {}, false).item();
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  requireBool(condition, "the condition");
  return record(map3(kernels::kSelect, resultType(a, b), condition, a, b))
      .wrt(a, [condition](Grad g) { return where(condition, g, 0.0); })
      .wrt(b, [condition](Grad g) { return where(condition, 0.0, g); });
}

Tensor maskedFill(const Tensor& x, const Tensor& mask, const Tensor& value) {
  requireBool(mask, "the mask");
  return where(mask, cast(value, x.dtype()), x);
}

void requireBool(const Tensor& mask, const char* role) {
  if (mask.dtype() == DType::Bool) return;
  fail(Fault::DType, "{} must have dtype bool, not {}; make one with a comparison such as ne(0)", role,
       mask.dtype());
}

}  // namespace smolder::ops
