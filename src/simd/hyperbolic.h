// Vector hyperbolic functions and their inverses. simd/math.h has the conventions.
#pragma once

#include "simd/logarithm.h"

namespace smolder::simd {

/// 2 ulps, as is `cosh`.
SMOLDER_INLINE F32 sinh(F32 x) {
  const F32 a = abs(x);
  const F32 half = wholeRangeExp<true>(a);
  const F32 near = oddSeries(a, 0.16666716F, 0.008330273F, 0.0002037294F);
  return flipped(a < 1.0F ? near : half - 0.25F / half, signOf(x));
}

SMOLDER_INLINE F32 cosh(F32 x) {
  const F32 half = wholeRangeExp<true>(abs(x));
  return half + 0.25F / half;
}

/// 6.5 ulps. A ratio of polynomials, which costs less than an exponential. Never beyond 1.
SMOLDER_INLINE F32 tanh(F32 x) {
  const F32 z = fastMin(x * x, constant(81.0F));  // From here on the ratio grows with x, and is cut off.
  const F32 above = horner(z, 1.0F, 0.13383982F, 0.003498966F, 2.0659316e-05F, 1.3413939e-08F);
  const F32 below = horner(z, 1.0F, 0.46717304F, 0.025890175F, 0.00032909296F, 7.8030183e-07F);
  return clamped(x * above / below, -1, 1);
}

/// e^a / 2, which is still finite where e^a has just overflowed.
SMOLDER_CALLED F64 halfExp(F64 a) {
  const F64 power = exp(a > 700 ? a * 0.5 : a);
  return power * 0.5 * (a > 700 ? power : splat(1.0));
}

/// In float64 these three are within 3.5 ulps.
SMOLDER_INLINE F64 sinh(F64 x) {
  const F64 a = abs(x);
  const F64 t = expm1(a);
  F64 size = 0.5 * (t + t / (t + 1));
  if (any(a > 700)) [[unlikely]]
    size = a > 700 ? halfExp(a) : size;
  return flipped(size, signOf(x));
}

SMOLDER_INLINE F64 cosh(F64 x) {
  const F64 half = halfExp(abs(x));
  return half + 0.25 / half;
}

SMOLDER_INLINE F64 tanh(F64 x) {
  const F64 t = expm1(-2 * abs(x));
  return withSignOf(t / (t + 2), x);
}

/// ln(1 + `excess`), or for an `x` whose square may overflow, ln(2 x).
template <class V>
SMOLDER_INLINE V logOfDoubled(V x, V excess) {
  const auto isHuge = x > 0x1p30F;
  return log1p(isHuge ? x - 1 : excess) + keptIf(isHuge, everyLane<V>(kLn2));
}

/// 3 ulps, as are `acosh` and `atanh`.
template <class V>
SMOLDER_INLINE V asinh(V x) {
  const V a = abs(x);
  return flipped(logOfDoubled(a, a + a * a / (1.0F + sqrt(a * a + 1.0F))), signOf(x));
}

template <class V>
SMOLDER_INLINE V acosh(V x) {
  const V t = x - 1.0F;
  return spoiledIf(t < 0, logOfDoubled(x, t + sqrt(madd(t, t, t + t))));
}

template <class V>
SMOLDER_INLINE V atanh(V x) {
  const V a = abs(x);
  return flipped(0.5F * log1p((a + a) / (1.0F - a)), signOf(x));
}

}  // namespace smolder::simd
