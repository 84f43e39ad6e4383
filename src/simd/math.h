// Vector exponentials, and the parts that the other vector functions share. A lane's result never depends
// on the other lanes. Errors are in units in the last place, over all floats, with or without fused
// multiply-adds; docs/numerics.md lists them. scripts/fit-polynomials.py makes the coefficients.
#pragma once

#include "simd/doubles.h"

namespace smolder::simd {

constexpr double kLn2 = 0.6931471805599453;
constexpr float kLog2E = 1.44269504F;
/// ln 2 in two parts. The first has 9 bits, so its product with an exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;

/// c0 + c1 x + c2 x^2 + ..., by Horner's rule, which takes the fewest steps.
template <class V, class... Rest>
SMOLDER_INLINE V horner(V x, LaneOf<V> c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant(c0);
  } else {
    return madd(horner(x, rest...), x, constant(c0));
  }
}

/// The same as (c0 + c1 x) + x^2 (c2 + c3 x + ...): one more product, but half as many steps in a row.
template <class V, class... Rest>
SMOLDER_INLINE V polynomial(V x, LaneOf<V> c0, LaneOf<V> c1, Rest... rest) {
  if constexpr (sizeof...(rest) < 2) {
    return horner(x, c0, c1, rest...);
  } else {
    return madd(polynomial(x, rest...), x * x, horner(x, c0, c1));
  }
}

/// x + x^3 (c0 + c1 x^2 + ...).
template <class... Coefficients>
SMOLDER_INLINE F32 oddSeries(F32 x, Coefficients... coefficients) {
  const F32 z = x * x;
  return madd(x * z, polynomial(z, coefficients...), x);
}

/// x = n ln 2 + rest, with n whole and |rest| <= ln 2 / 2.
struct Octaves {
  /// Floats this large are 1 apart, so adding it rounds, and leaves n + 127 in the low bits.
  static constexpr float kRounder = 0x1.8p23F + 127;

  SMOLDER_INLINE explicit Octaves(F32 x) : rounded(madd(x, constant(kLog2E), constant(kRounder))) {
    const F32 n = rounded - constant(kRounder);
    rest = madd(n, constant(-kLn2Low), madd(n, constant(-kLn2High), x));
  }

  /// 2^n for n from -126 to 127; 0 for -127.
  SMOLDER_INLINE F32 power() const { return as<F32>(as<U32>(rounded) << 23); }

  F32 rounded;
  F32 rest;
};

/// e^r - 1 for |r| <= ln 2 / 2.
SMOLDER_INLINE F32 expm1NearZero(F32 r) {
  return madd(polynomial(r, 0.49999994F, 0.16666521F, 0.041668266F, 0.008368676F, 0.0013820743F), r * r, r);
}

/// `value` * 2^n for n from -252 to 254. The power comes as two factors, since it may be no normal float.
SMOLDER_INLINE F32 scaled(F32 value, I32 n) {
  const I32 biased = n + constant(254);
  const I32 half = biased >> 1;
  return value * as<F32>(half << 23) * as<F32>((biased - half) << 23);
}

/// e^x, or half of that, which overflows later. 1.5 ulps. Both ways give the same bits.
template <bool IsHalved>
SMOLDER_INLINE F32 wholeRangeExp(F32 x) {
  if (!any(abs(x) > constant(86.0F))) [[likely]] {
    const Octaves octaves(x);
    const F32 result = (expm1NearZero(octaves.rest) + constant(1.0F)) * octaves.power();
    return IsHalved ? result * constant(0.5F) : result;
  }
  const Octaves octaves(clamped(x, -105, 90));
  const I32 n = as<I32>(octaves.rounded) - (as<int32_t>(Octaves::kRounder) + (IsHalved ? 1 : 0));
  return scaled(expm1NearZero(octaves.rest) + constant(1.0F), n);
}

SMOLDER_INLINE F32 exp(F32 x) { return wholeRangeExp<false>(x); }

/// 2 ulps.
SMOLDER_INLINE F32 expm1(F32 x) {
  const Octaves octaves(fastMax(x, constant(-20.0F)));
  const F32 power = octaves.power();
  const F32 result = withSignOf(madd(power, expm1NearZero(octaves.rest), power - constant(1.0F)), x);
  const I32 isHuge = x > constant(88.0F);
  if (any(isHuge)) [[unlikely]]
    return isHuge ? exp(x) : result;
  return result;
}

/// e^(unit r) for |unit r| <= ln 2 / 2, with one term fewer than `expm1NearZero`.
SMOLDER_INLINE F32 quickExpNearZero(F32 r, double unit) {
  const double square = unit * unit;
  return polynomial(r, 1, 0.9999997 * unit, 0.49999148 * square, 0.16667649 * square * unit,
                    0.041898157 * square * square, 0.00828962 * square * square * unit);
}

/// An exponential, halfway: see kernels/elementwise/staged_op.h for why functions come in halves.
struct SplitExp {
  F32 rest;
  F32 power;
};

/// e^x for activations: 0 below -87.7 and infinite above 88.3. 4 ulps.
SMOLDER_INLINE SplitExp beginExp(F32 x) {
  const Octaves octaves(clamped(x, -88, 89));
  return {octaves.rest, octaves.power()};
}

SMOLDER_INLINE F32 finishExp(const SplitExp& split) { return quickExpNearZero(split.rest, 1) * split.power; }

/// The halves of `expNonPositive`: x log2(e), and 2 to that power.
SMOLDER_INLINE F32 beginDecay(F32 x) { return fastMax(x * constant(kLog2E), constant(-127.0F)); }

SMOLDER_INLINE SplitExp splitOctaves(F32 octaves) {
  // Both parts come from one rounding. The rounder is odd, so it would take halves the other way.
  const F32 whole = nearest(octaves);
  return {octaves - whole, as<F32>(as<U32>(whole + constant(Octaves::kRounder)) << 23)};
}

SMOLDER_INLINE F32 finishDecay(F32 octaves) {
  const SplitExp split = splitOctaves(octaves);
  return quickExpNearZero(split.rest, kLn2) * split.power;
}

/// float64 has one exponential for all uses.
SMOLDER_INLINE F64 beginExp(F64 x) { return x; }
SMOLDER_INLINE F64 finishExp(F64 x) { return exp(x); }
SMOLDER_INLINE F64 beginDecay(F64 x) { return x; }
SMOLDER_INLINE F64 finishDecay(F64 x) { return exp(x); }

template <class V>
SMOLDER_INLINE V quickExp(V x) {
  return finishExp(beginExp(x));
}

/// e^x for x <= 0 or NaN, as softmax needs it: the cheapest, exact at 0, and 0 below -87.7. In float32 the
/// error is 3 + 1.4 |x| ulps, about what the rounding of x itself costs.
template <class V>
SMOLDER_INLINE V expNonPositive(V x) {
  return finishDecay(beginDecay(x));
}

}  // namespace smolder::simd
