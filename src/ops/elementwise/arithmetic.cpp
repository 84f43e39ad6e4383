#include "ops/elementwise/arithmetic.h"

#include "autodiff/record.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/elementwise/division.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/halves.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "primitives/map.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

DType signedType(DType dtype) {
  if (dtype == DType::Bool)
    fail(Fault::DType, "bool has no negatives; use logicalXor or logicalNot, or cast(\"int32\")");
  return dtype;
}

/// One operand's gradient. Ops that give their rules as plain functions share one closure type.
using PairRule = Tensor (*)(Grad g, const Tensor& a, const Tensor& b);

Tensor recordPair(Tensor output, const Tensor& a, const Tensor& b, PairRule ofA, PairRule ofB) {
  if (!isTracked(a) && !isTracked(b)) return output;
  const auto closure = [&](PairRule rule) {
    return [a, b, rule](Grad g) { return rule(g, widen(a), widen(b)); };
  };
  return record(std::move(output)).wrt(a, closure(ofA)).wrt(b, closure(ofB));
}

/// The same for an op that does not mind the order of its operands.
template <PairRule OfFirst>
Tensor recordSymmetric(Tensor output, const Tensor& a, const Tensor& b) {
  return recordPair(std::move(output), a, b, OfFirst,
                    [](Grad g, const Tensor& a, const Tensor& b) { return OfFirst(g, b, a); });
}

Tensor divideWhole(const MapOp& op, const Tensor& a, const Tensor& b) {
  const DType dtype = resultType(a, b);
  Tensor out = map2(op, dtype, a, b);
  if (!isFloat(dtype) && out.size() > 0 && min(cast(cast(b, dtype), DType::Bool), {}, false).item() == 0)
    fail(Fault::Argument, "integer division by zero; for infinity or NaN, convert with cast(\"float32\")");
  return out;
}

/// The gradient that the larger of two gets: all, or half in a tie.
Tensor shareOfLarger(Grad g, const Tensor& a, const Tensor& b) {
  return where(lt(a, b), 0.0, where(eq(a, b), mul(g, 0.5), g));
}

Tensor shareOfSmaller(Grad g, const Tensor& a, const Tensor& b) { return shareOfLarger(g, b, a); }

/// Unlike in `maximum`, a value that lies on a bound of `clamp` keeps all of its gradient.
Tensor atLeast(const Tensor& x, const Tensor& low, DType dtype) {
  return recordPair(
      map2(kernels::kMaximum, dtype, x, low), x, low,
      [](Grad g, const Tensor& x, const Tensor& low) { return where(ge(x, low), g, 0.0); },
      [](Grad g, const Tensor& x, const Tensor& low) { return where(lt(x, low), g, 0.0); });
}

Tensor atMost(const Tensor& x, const Tensor& high, DType dtype) {
  return recordPair(
      map2(kernels::kMinimum, dtype, x, high), x, high,
      [](Grad g, const Tensor& x, const Tensor& high) { return where(le(x, high), g, 0.0); },
      [](Grad g, const Tensor& x, const Tensor& high) { return where(gt(x, high), g, 0.0); });
}

/// g * side / (a^2 + b^2), and 0 at the origin.
Tensor overSquaredLength(Grad g, const Tensor& side, const Tensor& a, const Tensor& b) {
  const Tensor length = hypot(a, b);
  const Tensor divisor = where(eq(length, 0.0), 1.0, length);
  return mul(g, div(div(side, divisor), divisor));
}

Tensor hypotGradient(Grad g, const Tensor& a, const Tensor& b) { return mul(g, div(a, hypot(a, b))); }

Tensor logAddExpGradient(Grad g, const Tensor& a, const Tensor& b) {
  return mul(g, exp(neg(logAddExp(sub(b, a), 0.0))));
}

/// Common numbers as exponents have cheaper kernels. Nothing if this is not one.
Tensor quickPower(const Tensor& x, double exponent, DType dtype) {
  if (exponent == 1) return cast(x, dtype);
  if (exponent == 2) return square(cast(x, dtype));
  if (exponent == 3) return map(kernels::kCube, dtype, x);
  if (!isFloat(dtype)) return {};
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return reciprocal(x);
  const bool isSmall =
      dtype == DType::Float64 ? exponent >= -2 && exponent <= 4 : __builtin_fabs(exponent) <= 32;
  return isSmall && __builtin_trunc(exponent) == exponent ? map(kernels::kPowWhole, dtype, x, {exponent})
                                                          : Tensor();
}

Tensor powBaseGradient(Grad g, const Tensor& x, const Tensor& y) {
  // The slope of x^0 is 0 even at 0, where x^-1 is infinite.
  if (y.isWeak()) return mul(g, mul(y, pow(x, y.item() == 0 ? 0 : y.item() - 1)));
  const Tensor exponent = cast(y, g.dtype());
  return mul(g, mul(exponent, pow(where(logicalAnd(eq(x, 0.0), eq(y, 0.0)), 1.0, x), sub(exponent, 1.0))));
}

Tensor powExponentGradient(Grad g, const Tensor& x, const Tensor& y) {
  const Tensor base = where(logicalAnd(eq(x, 0.0), ge(y, 0.0)), 1.0, cast(x, g.dtype()));
  return mul(g, mul(pow(base, y), log(base)));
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
  const DType dtype = floating(resultType(a, b));
  if (isHalf(dtype) && isTracked(b))
    return cast(div(cast(a, DType::Float32), cast(b, DType::Float32)), dtype);
  return record(map2(kernels::kDiv, dtype, a, b))
      .wrt(a, [b](Grad g) { return div(g, b); })
      .wrt(b, [b](Grad g, const Tensor& y) { return neg(mul(g, div(y, b))); });
}

Tensor neg(const Tensor& x) {
  return record(map(kernels::kNeg, signedType(x.dtype()), x)).wrt(x, [](Grad g) { return neg(g); });
}

Tensor divTrunc(const Tensor& a, const Tensor& b) { return divideWhole(kernels::kDivTrunc, a, b); }
Tensor divFloor(const Tensor& a, const Tensor& b) { return divideWhole(kernels::kDivFloor, a, b); }

Tensor fmod(const Tensor& a, const Tensor& b) {
  return recordPair(
      divideWhole(kernels::kFmod, a, b), a, b, [](Grad g, const Tensor&, const Tensor&) { return g; },
      [](Grad g, const Tensor& a, const Tensor& b) { return neg(mul(g, divTrunc(a, b))); });
}

Tensor remainder(const Tensor& a, const Tensor& b) {
  return recordPair(
      divideWhole(kernels::kRemainder, a, b), a, b, [](Grad g, const Tensor&, const Tensor&) { return g; },
      [](Grad g, const Tensor& a, const Tensor& b) { return neg(mul(g, divFloor(a, b))); });
}

Tensor pow(const Tensor& base, const Tensor& exponent) {
  const DType dtype = resultType(base, exponent);
  Tensor power = exponent.isWeak() ? quickPower(base.detached(), exponent.item(), dtype) : Tensor();
  if (!power) power = map2(kernels::kPow, dtype, base, exponent);
  return recordPair(std::move(power), base, exponent, powBaseGradient, powExponentGradient);
}

Tensor maximum(const Tensor& a, const Tensor& b) {
  return recordPair(map2(kernels::kMaximum, resultType(a, b), a, b), a, b, shareOfLarger, shareOfSmaller);
}

Tensor minimum(const Tensor& a, const Tensor& b) {
  return recordPair(map2(kernels::kMinimum, resultType(a, b), a, b), a, b, shareOfSmaller, shareOfLarger);
}

Tensor atan2(const Tensor& y, const Tensor& x) {
  return recordPair(
      map2(kernels::kAtan2, floating(resultType(y, x)), y, x), y, x,
      [](Grad g, const Tensor& y, const Tensor& x) { return overSquaredLength(g, x, y, x); },
      [](Grad g, const Tensor& y, const Tensor& x) { return neg(overSquaredLength(g, y, y, x)); });
}

Tensor hypot(const Tensor& a, const Tensor& b) {
  return recordSymmetric<hypotGradient>(map2(kernels::kHypot, floating(resultType(a, b)), a, b), a, b);
}

Tensor logAddExp(const Tensor& a, const Tensor& b) {
  return recordSymmetric<logAddExpGradient>(map2(kernels::kLogAddExp, floating(resultType(a, b)), a, b), a,
                                            b);
}

Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  if (!low && !high) fail(Fault::Argument, "min and max are both missing; give at least one");
  const DType dtype = resultType(x, low, high);
  if (low && high && !isTracked(x) && !isTracked(low) && !isTracked(high))
    return map3(kernels::kClamp, dtype, x, low, high);
  const Tensor raised = low ? atLeast(x, low, dtype) : x;
  return high ? atMost(raised, high, dtype) : raised;
}

Tensor lerp(const Tensor& start, const Tensor& end, const Tensor& weight) {
  return record(map3(kernels::kLerp, floating(resultType(start, end, weight)), start, end, weight))
      .wrt(start, [weight](Grad g) { return mul(g, sub(1.0, cast(weight, g.dtype()))); })
      .wrt(end, [weight](Grad g) { return mul(g, weight); })
      .wrt(weight, [start, end](Grad g) { return mul(g, sub(cast(end, g.dtype()), start)); });
}

}  // namespace smolder::ops
