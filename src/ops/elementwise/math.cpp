#include "ops/elementwise/math.h"

#include <numbers>

#include "autodiff/record.h"
#include "kernels/elementwise/math.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/fused_unary.h"
#include "ops/elementwise/halves.h"

namespace smolder::ops {
namespace {

using namespace kernels;

/// The gradient, from the input or from the output. As plain functions, all rules share two closure types.
using UnaryRule = Tensor (*)(Grad g, const Tensor& value);

Tensor fromInput(const MapOp& op, const Tensor& x, UnaryRule rule) {
  return record(map(op, unaryType(op, x), x)).wrt(x, [x, rule](Grad g) { return rule(g, widen(x)); });
}

Tensor fromOutput(const MapOp& op, const Tensor& x, UnaryRule rule) {
  if (isTrackedHalf(x)) return cast(fromOutput(op, widen(x), rule), x.dtype());
  return record(map(op, floating(x.dtype()), x)).wrt(x, [rule](Grad g, const Tensor& y) {
    return rule(g, y);
  });
}

/// A staircase, whose gradient is zero wherever it has one.
Tensor rounded(const MapOp& op, const Tensor& x) { return isFloat(x.dtype()) ? map(op, x.dtype(), x) : x; }

/// 1 - x^2, with no cancellation near 1.
Tensor oneLessSquare(const Tensor& x) { return mul(sub(1.0, x), add(x, 1.0)); }

const FusedUnary kFusedTanh{kTanh, kTanhGradient, FusedUnary::Output,
                            [](const Tensor& y, const MapParams&) { return mul(y, -2.0); }};

}  // namespace

Tensor abs(const Tensor& x) {
  if (isUnsigned(x.dtype())) return x;
  return fromInput(kAbs, x, [](Grad g, const Tensor& x) { return mul(g, sign(x)); });
}

Tensor sign(const Tensor& x) { return map(kSign, x.dtype(), x); }
Tensor floor(const Tensor& x) { return rounded(kFloor, x); }
Tensor ceil(const Tensor& x) { return rounded(kCeil, x); }
Tensor round(const Tensor& x) { return rounded(kRound, x); }
Tensor trunc(const Tensor& x) { return rounded(kTrunc, x); }

Tensor square(const Tensor& x) {
  if (x.dtype() == DType::Bool) return converted(x, DType::Int64);
  return fromInput(kSquare, x, [](Grad g, const Tensor& x) { return mul(g, add(x, x)); });
}

Tensor reciprocal(const Tensor& x) {
  return fromOutput(kReciprocal, x, [](Grad g, const Tensor& y) { return neg(mul(g, square(y))); });
}

Tensor sqrt(const Tensor& x) {
  return fromOutput(kSqrt, x, [](Grad g, const Tensor& y) { return div(g, add(y, y)); });
}

Tensor rsqrt(const Tensor& x) {
  return fromOutput(kRsqrt, x, [](Grad g, const Tensor& y) { return mul(mul(g, y), mul(square(y), -0.5)); });
}

Tensor exp(const Tensor& x) {
  return fromOutput(kExp, x, [](Grad g, const Tensor& y) { return mul(g, y); });
}

Tensor expm1(const Tensor& x) {
  return fromInput(kExpm1, x, [](Grad g, const Tensor& x) { return mul(g, exp(x)); });
}

Tensor log(const Tensor& x) {
  return fromInput(kLog, x, [](Grad g, const Tensor& x) { return div(g, x); });
}

Tensor log2(const Tensor& x) {
  return fromInput(kLog2, x, [](Grad g, const Tensor& x) { return div(g, mul(x, std::numbers::ln2)); });
}

Tensor log10(const Tensor& x) {
  return fromInput(kLog10, x, [](Grad g, const Tensor& x) { return div(g, mul(x, std::numbers::ln10)); });
}

Tensor log1p(const Tensor& x) {
  return fromInput(kLog1p, x, [](Grad g, const Tensor& x) { return div(g, add(x, 1.0)); });
}

Tensor sin(const Tensor& x) {
  return fromInput(kSin, x, [](Grad g, const Tensor& x) { return mul(g, cos(x)); });
}

Tensor cos(const Tensor& x) {
  return fromInput(kCos, x, [](Grad g, const Tensor& x) { return neg(mul(g, sin(x))); });
}

Tensor tan(const Tensor& x) {
  return fromOutput(kTan, x, [](Grad g, const Tensor& y) { return mul(g, add(square(y), 1.0)); });
}

Tensor asin(const Tensor& x) {
  return fromInput(kAsin, x, [](Grad g, const Tensor& x) { return mul(g, rsqrt(oneLessSquare(x))); });
}

Tensor acos(const Tensor& x) {
  return fromInput(kAcos, x, [](Grad g, const Tensor& x) { return neg(mul(g, rsqrt(oneLessSquare(x)))); });
}

Tensor atan(const Tensor& x) {
  return fromInput(kAtan, x, [](Grad g, const Tensor& x) { return div(g, add(square(x), 1.0)); });
}

Tensor sinh(const Tensor& x) {
  return fromInput(kSinh, x, [](Grad g, const Tensor& x) { return mul(g, cosh(x)); });
}

Tensor cosh(const Tensor& x) {
  return fromInput(kCosh, x, [](Grad g, const Tensor& x) { return mul(g, sinh(x)); });
}

Tensor tanh(const Tensor& x) { return kFusedTanh(x); }

Tensor asinh(const Tensor& x) {
  return fromInput(kAsinh, x, [](Grad g, const Tensor& x) { return div(g, hypot(x, 1.0)); });
}

Tensor acosh(const Tensor& x) {
  return fromInput(
      kAcosh, x, [](Grad g, const Tensor& x) { return mul(mul(g, rsqrt(sub(x, 1.0))), rsqrt(add(x, 1.0))); });
}

Tensor atanh(const Tensor& x) {
  return fromInput(kAtanh, x, [](Grad g, const Tensor& x) { return div(g, oneLessSquare(x)); });
}

Tensor erf(const Tensor& x) {
  return fromInput(kErf, x, [](Grad g, const Tensor& x) {
    return mul(g, mul(exp(neg(square(x))), 2 * std::numbers::inv_sqrtpi));
  });
}

}  // namespace smolder::ops
