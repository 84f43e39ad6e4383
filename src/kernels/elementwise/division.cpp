#include "kernels/elementwise/division.h"

#include <cmath>

#include "kernels/elementwise/map_op.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

template <class V>
constexpr bool kIsReal = std::is_floating_point_v<LaneOf<V>>;

/// A float64 quotient of 32-bit numbers never rounds up to the next whole number.
SMOLDER_INLINE I32 quotient(I32 a, I32 b) {
  const F64 low = simd::trunc(lowDoubles(a) / lowDoubles(b));
  const F64 high = simd::trunc(highDoubles(a) / highDoubles(b));
  return as<I32>(lowWords(low + kDoubleRounder, high + kDoubleRounder));
}

template <class V>
SMOLDER_INLINE V quotient(V a, V b) {
  using T = LaneOf<V>;
  if constexpr (kIsReal<V>) {
    return simd::trunc(a / b);
  } else {
    // The instruction traps on 0, and on the lowest number over -1.
    return eachLane([](T x, T y) { return y == 0 || (std::is_signed_v<T> && y == T(-1)) ? -x : x / y; }, a,
                    b);
  }
}

template <class V>
SMOLDER_INLINE V rest(V a, V b) {
  return a - quotient(a, b) * b;
}

SMOLDER_INLINE F64 rest(F64 a, F64 b) { return eachLane<double (*)(double, double)>(::fmod, a, b); }

/// Exact: in float64 while the quotient has at most 29 bits, and otherwise by the C library.
[[gnu::noinline]] F32 rest(F32 a, F32 b) {
  if (any((simd::abs(a) * 0x1p-28F > simd::abs(b)) | (simd::abs(b) == kInfinity))) [[unlikely]] {
    return eachLane([](double x, double y) { return static_cast<float>(::fmod(x, y)); }, a, b);
  }
  return withSignOf(
      narrow(rest<F64>(lowDoubles(a), lowDoubles(b)), rest<F64>(highDoubles(a), highDoubles(b))), a);
}

/// Where rounding toward zero went up.
template <class V>
SMOLDER_INLINE auto wentUp(V left, V b) {
  return (left != 0) & ((left < 0) ^ (b < 0));
}

template <class V>
SMOLDER_INLINE V flooredRest(V a, V b) {
  const V left = rest(a, b);
  return wentUp(left, b) ? left + b : left;
}

/// Floats go through the exact rest, as in Python: floor(a / b) would be one too large for 1 over 0.1.
template <class V>
SMOLDER_INLINE V flooredQuotient(V a, V b) {
  const V left = rest(a, b);
  const V excess = keptIf(wentUp(left, b), everyLane<V>(1));
  if constexpr (kIsReal<V>) {
    const V nearlyWhole = (a - left) / b - excess;
    const V below = simd::floor(nearlyWhole);
    return b == 0 ? a / b : withSignOf(nearlyWhole - below > 0.5F ? below + 1 : below, a / b);
  } else {
    return quotient(a, b) - excess;
  }
}

}  // namespace

const MapOp kDivTrunc = mapOp<2, kNumbers | kUint64>([](auto a, auto b) { return quotient(a, b); }, 10);
const MapOp kFmod = mapOp<2, kNumbers | kUint64>([](auto a, auto b) { return rest(a, b); }, 16);
const MapOp kDivFloor =
    mapOp<2, kNumbers | kUint64>([](auto a, auto b) { return flooredQuotient(a, b); }, 24);
const MapOp kRemainder = mapOp<2, kNumbers | kUint64>([](auto a, auto b) { return flooredRest(a, b); }, 18);

}  // namespace smolder::kernels
