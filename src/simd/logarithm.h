// Vector logarithms and powers. simd/math.h has the conventions.
#pragma once

#include "simd/math.h"

namespace smolder::simd {

/// Lanes that are zero, subnormal, negative, infinite or NaN.
SMOLDER_INLINE I32 isUnusual(F32 x) {
  return as<I32>(as<U32>(x) + constant(0x00800000U)) < constant(0x01000000);
}

/// x = mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct Binade {
  /// For x that is positive and normal.
  SMOLDER_INLINE explicit Binade(F32 x) {
    const I32 shifted = as<I32>(x) - as<I32>(constant(0.70710678F));
    exponent = convert<F32>(shifted >> 23);
    mantissa = as<F32>(as<I32>(x) - (shifted & constant(~0x007fffff)));
  }

  /// For any x. If it is not positive and finite, the exponent is its logarithm.
  SMOLDER_INLINE static Binade ofAny(F32 x) {
    Binade parts(x);
    if (any(isUnusual(x))) [[unlikely]] {
      const I32 isTiny = x < 0x1p-126F;
      parts = Binade(isTiny ? x * 0x1p23F : x);
      const F32 finite = parts.exponent - keptIf(isTiny, constant(23.0F));
      parts.exponent = x == 0 ? constant(-kInfinity) : x < kInfinity ? spoiledIf(x < 0, finite) : x;
    }
    return parts;
  }

  /// With f = mantissa - 1 and s = f / (2 + f), the logarithm is 2 atanh(s), and 2 s = f - s f.
  SMOLDER_INLINE F32 logOfMantissa() const {
    const F32 f = mantissa - constant(1.0F);
    const F32 s = f / (mantissa + constant(1.0F));
    const F32 z = s * s;
    return madd(s, madd(z, polynomial(z, 2 * 0.33333388F, 2 * 0.19988792F, 2 * 0.14935414F), -f), f);
  }

  F32 mantissa;
  F32 exponent;
};

/// 1.5 ulps. Both parts of ln 2 are positive here, so that an infinite exponent stays one.
SMOLDER_INLINE F32 log(F32 x) {
  const Binade parts = Binade::ofAny(x);
  const F32 small = madd(parts.exponent, constant(1.42860677e-6F), parts.logOfMantissa());
  return madd(parts.exponent, constant(0.693145752F), small);
}

/// 2 ulps. Exact at powers of 2.
SMOLDER_INLINE F32 log2(F32 x) {
  const Binade parts = Binade::ofAny(x);
  return madd(parts.logOfMantissa(), constant(kLog2E), parts.exponent);
}

/// 2.5 ulps. Exact at powers of 10.
SMOLDER_INLINE F32 log10(F32 x) {
  const Binade parts = Binade::ofAny(x);
  const F32 small = madd(parts.exponent, constant(4.60503898e-6F), parts.logOfMantissa() * 0.434294482F);
  return madd(parts.exponent, constant(0.301025391F), small);
}

/// 2 ulps. What rounding took from u = 1 + x comes back through the slope 1 / u.
template <class V>
SMOLDER_INLINE V log1pOfAny(V x) {
  const V u = x + everyLane<V>(1);
  const V lost = (x - (u - everyLane<V>(1))) / u;
  return withSignOf(log(u) + keptIf(lost == lost, lost), x);
}

SMOLDER_INLINE F32 log1p(F32 x) { return log1pOfAny(x); }
SMOLDER_CALLED F64 log1p(F64 x) { return log1pOfAny(x); }

/// ln(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x)).
SMOLDER_INLINE F32 log1pOfFraction(F32 x) {
  const F32 half = oddSeries(x / (x + constant(2.0F)), 0.3333321F, 0.20010717F, 0.14001548F, 0.14003186F);
  return half + half;
}

SMOLDER_INLINE F64 log1pOfFraction(F64 x) { return log1p(x); }

/// y log2 |x| + 1.5 * 2^20, as the two words of a float64: the low one is the fraction, and the high one
/// counts whole numbers. It takes float64 because its absolute error is the power's relative one.
struct Exponent {
  static constexpr double kOffset = 0x1.8p20;
  I32 low;
  I32 high;
};

/// The first half of x^y.
SMOLDER_INLINE Exponent beginPow(F32 x, F32 y) {
  const auto product = [](F64 mantissa, F64 exponent, F64 y) __attribute__((always_inline)) {
    constexpr double kScale = 2 / kLn2;
    const F64 s = (mantissa - constant(1.0)) / (mantissa + constant(1.0));
    const F64 series = polynomial(s * s, kScale, kScale * 0.3333333F, kScale * 0.20000486F,
                                  kScale * 0.14249381F, kScale * 0.12140051F);
    return as<I32>(madd(y, madd(s, series, exponent), constant(Exponent::kOffset)));
  };
  const Binade parts = Binade::ofAny(abs(x));
  const I32 first = product(lowDoubles(parts.mantissa), lowDoubles(parts.exponent), lowDoubles(y));
  const I32 second = product(highDoubles(parts.mantissa), highDoubles(parts.exponent), highDoubles(y));
  return {shuffle<0, 2, 4, 6>(first, second), shuffle<1, 3, 5, 7>(first, second)};
}

/// x^y with the special cases of C. 2 ulps.
SMOLDER_INLINE F32 finishPow(const Exponent& exponent, F32 x, F32 y) {
  constexpr int kZero = __builtin_bit_cast(int64_t, Exponent::kOffset) >> 32;
  const I32 below = fastMin(fastMax(exponent.high, constant(kZero - 160)), constant(kZero + 160));
  // Read with a sign, the fraction is measured from the nearest whole number.
  const I32 n = below - constant(kZero) - (exponent.low >> 31);
  const F32 rest = convert<F32>(exponent.low) * constant<float>(kLn2 * 0x1p-32);
  const F32 size = scaled(expm1NearZero(rest) + constant(1.0F), n);
  if (!any(isUnusual(x) | (y - y != 0))) [[likely]]
    return size;

  const I32 isOne = (y == 0) | (x == 1) | ((x == -1) & (abs(y) == constant(kInfinity)));
  const I32 isWhole = trunc(y) == y;
  const F32 half = y * constant(0.5F);
  const I32 isOdd = isWhole & (trunc(half) != half);
  const I32 isUndefined = (x != x) | (y != y) | ((x < 0) & (x > constant(-kInfinity)) & ~isWhole);
  return isOne ? constant(1.0F) : flipped(spoiledIf(isUndefined, size), signOf(x) & as<U32>(isOdd));
}

}  // namespace smolder::simd
