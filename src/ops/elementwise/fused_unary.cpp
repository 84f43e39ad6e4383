#include "ops/elementwise/fused_unary.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/halves.h"

namespace smolder::ops {
namespace {

Tensor gradientAt(const FusedUnary& unary, const Tensor& source, Grad g, const MapParams& params) {
  return record(map2(unary.gradient, source.dtype(), source, g, params))
      .wrt(g, [&unary, source, params](Grad h) { return gradientAt(unary, source, h, params); })
      .wrt(source, [&unary, source, g, params](Grad h) {
        return unary.secondDerivative != nullptr ? mul(mul(h, g), unary.secondDerivative(source, params))
                                                 : Tensor();
      });
}

}  // namespace

Tensor FusedUnary::operator()(const Tensor& x, const MapParams& params) const {
  // The slope of straight pieces is the same at a rounded output.
  if (source == Output && secondDerivative != nullptr && isTrackedHalf(x))
    return cast((*this)(widen(x), params), x.dtype());
  auto recording = record(map(value, unaryType(value, x), x, params));
  if (source == Input)
    return recording.wrt(x, [this, x, params](Grad g) { return gradientAt(*this, widen(x), g, params); });
  return recording.wrt(
      x, [this, params](Grad g, const Tensor& y) { return gradientAt(*this, widen(y), g, params); });
}

DType unaryType(const MapOp& op, const Tensor& x) {
  return op.int32 != nullptr ? x.dtype() : floating(x.dtype());
}

}  // namespace smolder::ops
