// The vector error function and normal distribution. simd/math.h has the conventions.
#pragma once

#include "simd/math.h"

namespace smolder::simd {

/// 2 ulps. A series up to 1; beyond, the logarithm of 1 - erf is nearly a parabola.
SMOLDER_INLINE F32 erf(F32 x) {
  const F32 a = fastMin(abs(x), constant(4.0F));
  const F32 series = polynomial(a * a, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F, 0.005187162F,
                                -0.0007997853F, 7.806903e-05F);
  const F32 logOfRest = polynomial(a, -0.00035371582F, -1.12704F, -0.63822573F, -0.103037275F, 0.021805251F,
                                   -0.0029395847F, 0.00018557112F);
  return flipped(a < 1.0F ? madd(a, series, a) : 1.0F - expNonPositive(logOfRest), signOf(x));
}

/// The chance that a standard normal value is above `a`, for a >= 0, is (1 + u)^-32 / 2 for a polynomial u,
/// which needs no exponential. It is within 4e-7, and 0 from about 13 on. This half gives (1 + u)^2 - 1:
/// squaring doubles a rounding error, so the 1 joins as late as it can.
SMOLDER_INLINE F32 beginNormalTail(F32 a) {
  const F32 u = a * polynomial(a, 0.024933843F, 0.010257224F, 0.0013917157F, -8.053822e-05F, 1.9940162e-05F);
  return u * (u + constant(2.0F));
}

/// The chance, times `weight`.
SMOLDER_INLINE F32 finishNormalTail(F32 halfway, F32 weight) {
  F32 power = madd(halfway, halfway + constant(2.0F), constant(1.0F));
  power *= power;
  power *= power;
  return weight / (power * (power + power));
}

SMOLDER_INLINE F64 beginNormalTail(F64 a) {
  const F64 t = a * 0.7071067811865476;
  return F64{__builtin_erfc(t[0]), __builtin_erfc(t[1])};
}

SMOLDER_INLINE F64 finishNormalTail(F64 halfway, F64 weight) { return halfway * 0.5 * weight; }

}  // namespace smolder::simd
