// Vector exponentials, logarithms and sines in float64. They are called rather than inlined, which keeps
// one copy of each. The polynomials are Taylor series. simd/math.h has the conventions.
#pragma once

#include "simd/lanes.h"

namespace smolder::simd {

#define SMOLDER_CALLED [[gnu::noinline]] inline

// These are weak, so that each term is one load. V8 takes three instructions to build a literal.
/// 1 / n!, from n = 2.
[[gnu::weak]] extern const double kInverseFactorials[] = {1. / 2,
                                                          1. / 6,
                                                          1. / 24,
                                                          1. / 120,
                                                          1. / 720,
                                                          1. / 5040,
                                                          1. / 40320,
                                                          1. / 362880,
                                                          1. / 3628800,
                                                          1. / 39916800,
                                                          1. / 479001600,
                                                          1. / 6227020800,
                                                          1. / 87178291200,
                                                          1. / 1307674368000,
                                                          1. / 20922789888000,
                                                          1. / 355687428096000};
/// Of (2 atanh(s) - 2 s) / s^3, in s^2.
[[gnu::weak]] extern const double kAtanhTerms[] = {2. / 3,  2. / 5,  2. / 7,  2. / 9,  2. / 11,
                                                   2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21};

/// The polynomial with an even `Count` of coefficients, which lie `Step` apart.
template <int Count, int Step = 1>
SMOLDER_INLINE F64 series(F64 x, const double* terms) {
  const F64 pair = madd(splat(terms[Step]), x, splat(terms[0]));
  if constexpr (Count == 2) {
    return pair;
  } else {
    return madd(series<Count - 2, Step>(x, terms + 2 * Step), x * x, pair);
  }
}

/// ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
constexpr double kWideLn2High = 0x1.62e42feep-1;
constexpr double kWideLn2Low = 0x1.a39ef35793c76p-33;

/// e^x = (1 + excess) 2^n.
struct WideOctaves {
  SMOLDER_INLINE explicit WideOctaves(F64 x) {
    const F64 rounder = splat(kDoubleRounder + 1023);
    const F64 rounded = madd(x, splat(1.4426950408889634), rounder);
    const F64 n = rounded - rounder;
    const F64 rest = madd(n, splat(-kWideLn2Low), madd(n, splat(-kWideLn2High), x));
    excess = madd(series<12>(rest, kInverseFactorials), rest * rest, rest);
    powerBits = as<I64>(rounded) << 52;
  }

  F64 excess;
  /// Those of 2^n, if that is a normal number.
  I64 powerBits;
};

/// 1.5 ulps.
SMOLDER_CALLED F64 exp(F64 x) {
  // Near the ends of the range, a factor of 2^64 is held back until last.
  I64 heldBack{};
  if (const I64 isFar = abs(x) > 700; any(isFar)) [[unlikely]] {
    x = fastMin(fastMax(x, splat(-746.0)), splat(710.0));
    heldBack = isFar & (x < 0 ? splat(-(int64_t{64} << 52)) : splat(int64_t{64} << 52));
  }
  const WideOctaves octaves(x);
  const F64 one = splat(1.0);
  return (octaves.excess + one) * as<F64>(octaves.powerBits - heldBack) * as<F64>(as<I64>(one) + heldBack);
}

/// 2.5 ulps.
SMOLDER_CALLED F64 expm1(F64 x) {
  const WideOctaves octaves(fastMax(x, splat(-40.0)));
  const F64 power = as<F64>(octaves.powerBits);
  const F64 result = withSignOf(madd(power, octaves.excess, power - 1), x);
  if (any(x > 700)) [[unlikely]]
    return x > 700 ? exp(x) : result;
  return result;
}

/// The logarithm to a base in which that of 2 is `high` + `low`, and that of e is `ofE`.
SMOLDER_CALLED F64 logInBase(F64 x, double high, double low, double ofE) {
  F64 normal = x;
  F64 offset = splat(0x1p52 + 1023);
  const bool isUnusual = any(~((x >= 0x1p-1022) & (x < kInfinity)));
  if (isUnusual) [[unlikely]] {
    normal = x < 0x1p-1022 ? x * 0x1p52 : x;
    offset += keptIf(x < 0x1p-1022, splat(52.0));
  }
  // As in `Binade`: the mantissa is between sqrt(1/2) and sqrt(2), and its logarithm is 2 atanh(s).
  constexpr auto kLeast = __builtin_bit_cast(uint64_t, 0.7071067811865476);
  const U64 shifted = as<U64>(normal) + (as<uint64_t>(1.0) - kLeast);
  const F64 exponent = as<F64>(shifted >> 52 | as<uint64_t>(0x1p52)) - offset;
  const F64 f = as<F64>((shifted << 12 >> 12) + kLeast) - 1;
  const F64 s = f / (f + 2);
  const F64 ofMantissa = madd(s, madd(s * s, series<10>(s * s, kAtanhTerms), -f), f);
  const F64 result = madd(exponent, splat(high), madd(exponent, splat(low), ofMantissa * ofE));
  if (isUnusual) [[unlikely]]
    return x == 0 ? splat<double>(-kInfinity) : x < kInfinity ? spoiledIf(x < 0, result) : x;
  return result;
}

/// 1.5 ulps.
SMOLDER_INLINE F64 log(F64 x) { return logInBase(x, kWideLn2High, kWideLn2Low, 1); }

/// 2.5 ulps, as is `log10`. Each is exact at the powers of its base.
SMOLDER_INLINE F64 log2(F64 x) { return logInBase(x, 1, 0, 1.4426950408889634); }

SMOLDER_INLINE F64 log10(F64 x) {
  return logInBase(x, 0x1.34413509f6p-2, 3.694239077158931e-13, 0.4342944819032518);
}

/// sin(x), or cos(x) if `isCosine`. 2.5 ulps.
SMOLDER_CALLED F64 sinusoid(F64 x, bool isCosine) {
  // |x| = n pi / 2 + rest. Pi is in three parts, and up to this angle the products of two are exact.
  constexpr double kLargest = 0x1p20;
  const F64 a = abs(x);
  const F64 rounded = madd(a, splat(0.6366197723675814), splat(kDoubleRounder));
  const F64 back = kDoubleRounder - rounded;
  F64 rest = madd(back, splat(0x1.921fb544p0), a);
  rest = madd(back, splat(0x1.3198a2e037073p-69), madd(back, splat(0x1.0b4611a6p-34), rest));
  const F64 z = -(rest * rest);
  const F64 sine = madd(rest * z, series<8, 2>(z, kInverseFactorials + 1), rest);
  const F64 cosine = madd(z, series<8, 2>(z, kInverseFactorials), splat(1.0));
  const I64 quadrant = as<I64>(rounded) + int64_t{isCosine};
  const I64 isOdd = -(quadrant & 1);
  F64 result = flipped(as<F64>((as<I64>(cosine) & isOdd) | (as<I64>(sine) & ~isOdd)),
                       as<U32>(as<U64>(quadrant) >> 1 << 63) ^ (isCosine ? U32{} : signOf(x)));
  if (any(a > kLargest)) [[unlikely]] {
    const auto exact = [=](double angle) { return isCosine ? __builtin_cos(angle) : __builtin_sin(angle); };
    result = a > kLargest ? F64{exact(x[0]), exact(x[1])} : result;
  }
  return result;
}

SMOLDER_INLINE F64 sin(F64 x) { return sinusoid(x, false); }
SMOLDER_INLINE F64 cos(F64 x) { return sinusoid(x, true); }

}  // namespace smolder::simd
