#include "kernels/elementwise/arithmetic.h"

#include <cmath>

#include "kernels/elementwise/staged_op.h"
#include "simd/logarithm.h"
#include "simd/trigonometry.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// A NaN on either side wins.
template <class V>
SMOLDER_INLINE V larger(V a, V b) {
  return spoiledIf(b != b, fastMax(a, b));
}

template <class V>
SMOLDER_INLINE V smaller(V a, V b) {
  return spoiledIf(b != b, fastMin(a, b));
}

template <class V>
SMOLDER_INLINE V product(V a, V b) {
  return a * b;
}

/// SIMD128 cannot multiply bytes, so the even and the odd ones each take a 16-bit product.
SMOLDER_INLINE I8 product(I8 a, I8 b) {
  const U16 x = as<U16>(a);
  const U16 y = as<U16>(b);
  const U16 odd = as<U16>(constant(0xff00ff00U));
  return as<I8>((x * y & ~odd) | (x >> 8) * (y & odd));
}

/// By repeated squaring. A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
template <class V>
SMOLDER_INLINE V power(V base, V exponent) {
  V result = keptIf((exponent >= 0) | (base == 1) | (base == -1), everyLane<V>(1));
  for (V bits = exponent < 0 ? exponent & 1 : exponent; any(bits); bits >>= 1, base *= base)
    result = (bits & 1) != 0 ? result * base : result;
  return result;
}

/// In float64, so that the result is rounded once and no step overflows before it does.
SMOLDER_INLINE F32 wholePower(F32 x, int exponent) {
  F64 baseLow = lowDoubles(x);
  F64 baseHigh = highDoubles(x);
  F64 low = splat(1.0);
  F64 high = low;
  for (int bits = exponent < 0 ? -exponent : exponent; bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) {
      low *= baseLow;
      high *= baseHigh;
    }
    baseLow *= baseLow;
    baseHigh *= baseHigh;
  }
  return exponent < 0 ? narrow(1 / low, 1 / high) : narrow(low, high);
}

/// Each step rounds, so this is for the smallest exponents only.
SMOLDER_INLINE F64 wholePower(F64 x, int exponent) {
  const F64 base = exponent < 0 ? 1 / x : x;
  F64 result = splat(1.0);
  for (int left = exponent < 0 ? -exponent : exponent; left > 0; --left) result *= base;
  return result;
}

SMOLDER_INLINE F32 angle(F32 y, F32 x) { return simd::atan2(y, x); }
SMOLDER_INLINE F64 angle(F64 y, F64 x) { return eachLane<double (*)(double, double)>(::atan2, y, x); }

/// The squares cannot overflow or underflow in float64. An infinite side wins even over NaN.
SMOLDER_INLINE F32 length(F32 a, F32 b) {
  const auto wide = [](F64 x, F64 y) { return simd::sqrt(x * x + y * y); };
  const F32 root = narrow(wide(lowDoubles(a), lowDoubles(b)), wide(highDoubles(a), highDoubles(b)));
  return ((simd::abs(a) == kInfinity) | (simd::abs(b) == kInfinity)) ? splat(kInfinity) : root;
}
SMOLDER_INLINE F64 length(F64 a, F64 b) { return eachLane<double (*)(double, double)>(::hypot, a, b); }

}  // namespace

const MapOp kAdd = [] {
  MapOp op = mapOp<2, kNumbers | kNarrow | kUnrolled>([](auto a, auto b) { return a + b; });
  constexpr auto kEither = [](U8 a, U8 b) { return a | b; };
  op.narrow[static_cast<int>(DType::Bool)] = mapKernel<uint8_t, decltype(kEither), 2>;
  return op;
}();
const MapOp kSub = mapOp<2, kNumbers | kNarrow | kUnrolled>([](auto a, auto b) { return a - b; });
const MapOp kMul =
    mapOp<2, kNumbers | kNarrow | kBoolean | kUnrolled>([](auto a, auto b) { return product(a, b); });
const MapOp kDiv = mapOp<2, kFloats>([](auto a, auto b) { return a / b; }, 3);
const MapOp kNeg = withHalfBits(mapOp<1, kNumbers | kNarrow>([](auto x) { return -x; }),
                                [](U16 bits) { return bits ^ 0x8000; });

const MapOp kMaximum = mapOp<2, kOrdered>([](auto a, auto b) { return larger(a, b); });
const MapOp kMinimum = mapOp<2, kOrdered>([](auto a, auto b) { return smaller(a, b); });
const MapOp kClamp =
    mapOp<3, kOrdered>([](auto x, auto low, auto high) { return smaller(larger(x, low), high); });

// Measured from the nearer end, so that both ends are met exactly.
const MapOp kLerp = mapOp<3, kFloats>([](auto start, auto end, auto weight) {
  return simd::abs(weight) < 0.5F ? start + weight * (end - start) : end - (1 - weight) * (end - start);
});

const MapOp kPow = [] {
  MapOp op = mapOp<2, kIntegers | kUint64>([](auto x, auto y) { return power(x, y); }, 30);
  op.float32 =
      staged<2, float>([](F32 x, F32 y) { return beginPow(x, y); },
                       [](const Exponent& exponent, F32 x, F32 y) { return finishPow(exponent, x, y); });
  op.float64 = staged<2, double>(
      [](F64 x, F64 /*y*/) { return beginPow(x); },
      [](const HeadAndTail& logarithm, F64 x, F64 y) { return finishPow(logarithm, x, y); });
  return op;
}();
const MapOp kCube = mapOp<1, kNumbers>([](auto x) { return x * x * x; });
const MapOp kPowWhole = mapOp<1, kFloats>(
    [](auto x, const MapParams& params) { return wholePower(x, truncateScalar<int>(params.values[0])); }, 10);
const MapOp kAtan2 = mapOp<2, kFloats>([](auto y, auto x) { return angle(y, x); }, 14);
const MapOp kHypot = mapOp<2, kFloats>([](auto a, auto b) { return length(a, b); }, 18);

// Equal infinities are no distance apart.
const MapOp kLogAddExp =
    stagedOp<2>([](auto a, auto b) { return quickExp(-simd::abs(keptIf(a != b, a - b))); },
                [](auto ratio, auto a, auto b) { return fastMax(a, b) + log1pOfFraction(ratio); }, 16);

}  // namespace smolder::kernels
