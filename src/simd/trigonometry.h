// Vector circular functions and their inverses. simd/math.h has the conventions.
#pragma once

#include <cmath>

#include "simd/math.h"

namespace smolder::simd {

constexpr double kPi = 3.141592653589793;
constexpr float kHalfPi = kPi / 2;
/// What `kHalfPi` lacks.
constexpr float kHalfPiLow = kPi / 2 - kHalfPi;

/// x = (n + phase) * period + rest, with n whole. Near a root of the function the rest is tiny, so it is
/// worked out in float64, with pi in two parts. The first has 27 bits, which keeps its product exact.
struct Turns {
  /// Beyond this the rest would lose bits.
  static constexpr float kLargest = 0x1p23F;

  Turns() = default;

  /// The period is `fraction` of pi, a power of 2.
  SMOLDER_INLINE Turns(F32 x, double fraction, double phase) {
    F64 rests[] = {lowDoubles(x), highDoubles(x)};
    F64 rounded[2];
#pragma clang loop unroll(full)
    for (int k = 0; k < 2; ++k) {
      const auto shifted = [phase](F64 value) { return phase == 0 ? value : value - constant(phase); };
      rounded[k] = shifted(rests[k] * constant(1 / (kPi * fraction))) + constant(kDoubleRounder);
      const F64 back = shifted(constant(kDoubleRounder) - rounded[k]);
      rests[k] = madd(back, constant(0x1.921fb54p1 * fraction), rests[k]);
      rests[k] = madd(back, constant(0x1.10b4611a62633p-29 * fraction), rests[k]);
    }
    rest = narrow(rests[0], rests[1]);
    oddSign = lowWords(rounded[0], rounded[1]) << 31;
  }

  F32 rest;
  /// The sign bit, where n is odd.
  U32 oddSign;
};

SMOLDER_INLINE I32 isHugeAngle(F32 x) { return abs(x) > constant(Turns::kLargest); }

/// Huge angles go to the C library, which holds enough digits of pi.
SMOLDER_INLINE F32 withHugeAngles(F32 x, F32 result, double (*exact)(double)) {
  if (any(isHugeAngle(x))) [[unlikely]] {
    for (int lane = 0; lane < 4; ++lane) {
      if (__builtin_fabsf(x[lane]) > Turns::kLargest) result[lane] = static_cast<float>(exact(x[lane]));
    }
  }
  return result;
}

SMOLDER_INLINE F32 sinOf(const Turns& turns) {
  const F32 sine = oddSeries(turns.rest, -0.1666666F, 0.008333069F, -0.00019809778F, 2.6061034e-06F);
  return flipped(clamped(sine, -1, 1), turns.oddSign);
}

/// The sine and cosine in two halves, for angles up to `Turns::kLargest`. 2.5 ulps.
SMOLDER_INLINE Turns beginSin(F32 x) { return {abs(x), 1, 0}; }
SMOLDER_INLINE F32 finishSin(Turns turns, F32 x) { return flipped(sinOf(turns), signOf(x)); }

SMOLDER_INLINE Turns beginCos(F32 x) { return {abs(x), 1, -0.5}; }
SMOLDER_INLINE F32 finishCos(Turns turns, F32 /*x*/) { return sinOf(turns); }

/// 3 ulps.
SMOLDER_INLINE F32 tan(F32 x) {
  const Turns turns(abs(x), 0.5, 0);
  const F32 t =
      oddSeries(turns.rest, 0.33333156F, 0.13338828F, 0.053409226F, 0.02443666F, 0.0031104342F, 0.009390561F);
  return withHugeAngles(x, flipped(as<I32>(turns.oddSign) < 0 ? -1.0F / t : t, signOf(x)), ::tan);
}

/// The arcsine of `a` up to 1/2; beyond, that of sqrt((1 - a) / 2), which is half the arccosine of `a`.
SMOLDER_INLINE F32 foldedAsin(F32 a) {
  const F32 s = a > 0.5F ? sqrt(0.5F - 0.5F * a) : a;
  return oddSeries(s, 0.16666752F, 0.074953094F, 0.04546915F, 0.024184778F, 0.042158306F);
}

/// 2.5 ulps.
SMOLDER_INLINE F32 asin(F32 x) {
  const F32 angle = foldedAsin(abs(x));
  return flipped(abs(x) > 0.5F ? kHalfPi - (angle + angle - kHalfPiLow) : angle, signOf(x));
}

/// 2 ulps.
SMOLDER_INLINE F32 acos(F32 x) {
  const F32 angle = flipped(foldedAsin(abs(x)), signOf(x));
  return abs(x) > 0.5F ? keptIf(x < 0, constant(2 * kHalfPi)) + (angle + angle)
                       : kHalfPi - (angle + -kHalfPiLow);
}

/// The angle whose tangent is `t`, from 0 to 1, or 1 / t where `isSteep`.
SMOLDER_INLINE F32 foldedAtan(F32 t, I32 isSteep) {
  const F32 angle = oddSeries(t, -0.33333153F, 0.19993769F, -0.14211024F, 0.10665893F, -0.075519934F,
                              0.043209426F, -0.01636652F, 0.0029203598F);
  return isSteep ? kHalfPi - (angle - kHalfPiLow) : angle;
}

/// 2 ulps.
SMOLDER_INLINE F32 atan(F32 x) {
  const F32 a = abs(x);
  return flipped(foldedAtan(fastMin(a, 1.0F / a), a > 1.0F), signOf(x));
}

/// 3 ulps.
SMOLDER_INLINE F32 atan2(F32 y, F32 x) {
  const F32 rise = abs(y);
  const F32 run = abs(x);
  // Equal sides are set apart for the sake of 0 / 0 and of infinities. A NaN on either side survives.
  const F32 t = rise == run ? keptIf(run != 0, constant(1.0F)) : fastMin(rise, run) / fastMax(run, rise);
  const F32 angle = foldedAtan(t, rise > run);
  return flipped(as<I32>(x) < 0 ? 2 * kHalfPi - (angle - 2 * kHalfPiLow) : angle, signOf(y));
}

}  // namespace smolder::simd
