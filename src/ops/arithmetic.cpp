#include "ops/arithmetic.h"

#include "autodiff/record.h"
#include "kernels/arithmetic.h"
#include "ops/map.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

DType signedType(DType dtype) {
  if (dtype == DType::Bool)
    fail(Fault::DType, "bool has no negatives; use logicalXor or logicalNot, or cast(\"int32\")");
  return dtype;
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) {
  return record(map2(kernels::kAdd, resultType(a, b), a, b)).wrt(a).wrt(b);
}

Tensor sub(const Tensor& a, const Tensor& b) {
  return record(map2(kernels::kSub, signedType(resultType(a, b)), a, b)).wrt(a).wrt(b, [](Grad g) {
    return neg(g);
  });
}

Tensor mul(const Tensor& a, const Tensor& b) {
  return record(map2(kernels::kMul, resultType(a, b), a, b))
      .wrt(a, [b](Grad g) { return mul(g, b); })
      .wrt(b, [a](Grad g) { return mul(g, a); });
}

Tensor div(const Tensor& a, const Tensor& b) {
  return record(map2(kernels::kDiv, floating(resultType(a, b)), a, b))
      .wrt(a, [b](Grad g) { return div(g, b); })
      .wrt(b, [b](Grad g, const Tensor& y) { return neg(mul(g, div(y, b))); });
}

Tensor neg(const Tensor& x) {
  return record(map(kernels::kNeg, signedType(x.dtype()), x)).wrt(x, [](Grad g) { return neg(g); });
}

}  // namespace smolder::ops
