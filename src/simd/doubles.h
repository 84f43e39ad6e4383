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
                                                   2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21,
                                                   2. / 23, 2. / 25, 2. / 27};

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

/// The numbers that a float64 exponential is reduced with.
[[gnu::weak]] extern const double kOctaveTerms[] = {
    kDoubleRounder + 1023, 1.4426950408889634, -kWideLn2High, -kWideLn2Low, 700, 1};

/// e^(x + tail) = (1 + excess) 2^n, for a `tail` far below 1.
struct WideOctaves {
  SMOLDER_INLINE explicit WideOctaves(F64 x, F64 tail = splat(-0.0)) {
    const F64 rounder = splat(kOctaveTerms[0]);
    const F64 rounded = madd(x, splat(kOctaveTerms[1]), rounder);
    const F64 n = rounded - rounder;
    const F64 exact = madd(n, splat(kOctaveTerms[2]), x), small = n * splat(kOctaveTerms[3]) + tail;
    const F64 rest = exact + small;
    excess = exact + madd(series<12>(rest, kInverseFactorials), rest * rest, small);
    powerBits = as<I64>(rounded) << 52;
  }

  SMOLDER_INLINE F64 value() const { return (excess + splat(kOctaveTerms[5])) * as<F64>(powerBits); }

  F64 excess;
  /// Those of 2^n, if that is a normal number.
  I64 powerBits;
};

/// Near the ends of the range, a factor of 2^64 is held back until last.
SMOLDER_CALLED F64 wholeRangeExp(F64 x, F64 tail = splat(-0.0)) {
  const I64 heldBack = (abs(x) > 700) & (x < 0 ? splat(-(int64_t{64} << 52)) : splat(int64_t{64} << 52));
  WideOctaves octaves(fastMin(fastMax(x, splat(-746.0)), splat(710.0)), tail);
  octaves.powerBits -= heldBack;
  return octaves.value() * as<F64>(as<I64>(splat(1.0)) + heldBack);
}

/// 1.5 ulps.
SMOLDER_CALLED F64 exp(F64 x) {
  if (any(abs(x) > splat(kOctaveTerms[4]))) [[unlikely]]
    return wholeRangeExp(x);
  return WideOctaves(x).value();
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

/// As `Binade`, for a positive normal x. `offset` is taken off the exponent, beside its bias.
struct WideBinade {
  SMOLDER_INLINE explicit WideBinade(F64 x, F64 offset = {}) {
    constexpr auto kLeast = __builtin_bit_cast(uint64_t, 0.7071067811865476);
    const U64 shifted = as<U64>(x) + (as<uint64_t>(1.0) - kLeast);
    exponent = as<F64>(shifted >> 52 | as<uint64_t>(0x1p52)) - (0x1p52 + 1023) - offset;
    mantissa = as<F64>((shifted << 12 >> 12) + kLeast);
  }

  F64 mantissa;
  F64 exponent;
};

/// The logarithm to a base in which that of 2 is `high` + `low`, and that of e is `ofE`.
SMOLDER_CALLED F64 logInBase(F64 x, double high, double low, double ofE) {
  F64 normal = x;
  F64 offset{};
  const bool isUnusual = any(~((x >= 0x1p-1022) & (x < kInfinity)));
  if (isUnusual) [[unlikely]] {
    normal = x < 0x1p-1022 ? x * 0x1p52 : x;
    offset = keptIf(x < 0x1p-1022, splat(52.0));
  }
  // The mantissa's logarithm is 2 atanh(s).
  const auto [mantissa, exponent] = WideBinade(normal, offset);
  const F64 f = mantissa - 1;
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

/// A number as a head of 26 bits, and the rest.
struct HeadAndTail {
  F64 head;
  F64 tail;
};

/// a + b + small, where `a` is zero or the largest, and a + b is exact or nearly so once the head is taken
/// off.
SMOLDER_INLINE HeadAndTail splitSum(F64 a, F64 b, F64 small) {
  const F64 head = leadingBits<26>(a + b + small);
  return {head, ((a - head) + b) + small};
}

/// The first half of x^y: ln |x| to about 64 bits, since its absolute error, times y, is the power's relative
/// one. Heads are short so that their products are exact without a fused multiply-add.
SMOLDER_INLINE HeadAndTail beginPow(F64 x) {
  const auto [mantissa, exponent] = WideBinade(abs(x));
  const F64 f = mantissa - 1, inverse = 1 / (mantissa + 1);
  const F64 s = f * inverse, sHead = leadingBits<17>(s);
  const F64 sumHead = leadingBits<26>(mantissa + 1);
  const F64 sTail = ((f - sHead * sumHead) - sHead * (mantissa - (sumHead - 1))) * inverse;
  // Three halves of the mantissa's logarithm are 3 s + s^3 + 3 s^5 / 5 + ...
  const F64 whole = sHead + sTail, z = whole * whole;
  const F64 far = series<12>(z, kAtanhTerms + 1) * (z * z) * (whole * 1.5);
  const auto [head, tail] =
      splitSum(sHead * 3, sHead * sHead * sHead, madd(sTail, madd(sHead, whole + sHead, z) + 3, far));
  constexpr double kTwoThirdsHead = 0x1.555555p-1, kTwoThirdsTail = 0x1p-25 / 3;
  return splitSum(exponent * kWideLn2High, head * kTwoThirdsHead,
                  tail * (2. / 3) + head * kTwoThirdsTail + exponent * kWideLn2Low);
}

/// x^y, within 1.5 ulps.
SMOLDER_INLINE F64 finishPow(const HeadAndTail& logarithm, F64 x, F64 y) {
  const F64 yHead = leadingBits<26>(y);
  const F64 head = yHead * logarithm.head;
  const F64 tail = (y - yHead) * logarithm.head + y * logarithm.tail;
  if (!any(~((x >= 0x1p-1022) & (x < kInfinity) & (abs(head) < 700)))) [[likely]]
    return WideOctaves(head, tail).value();
  // The C library gives only signs and special cases, since it loses digits on bases near 1.
  const I64 isUsual = (abs(x) >= 0x1p-1022) & (abs(x) < kInfinity) & (abs(y) < kInfinity);
  const F64 base = isUsual ? withSignOf(splat(1.0), x) : x;
  const F64 size = isUsual ? wholeRangeExp(head, keptIf(abs(head) < 750, tail)) : splat(1.0);
  return size * F64{__builtin_pow(base[0], y[0]), __builtin_pow(base[1], y[1])};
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
