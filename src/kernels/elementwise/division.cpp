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

/// Exact. While the quotient has at most 26 bits, so are its products with the two halves of `b`.
[[gnu::noinline]] F64 rest(F64 a, F64 b) {
  const F64 size = simd::abs(a), divisor = simd::abs(b);
  const F64 times = simd::trunc(size / divisor);
  if (any(~((times < 0x1p26) & (divisor < kInfinity)))) [[unlikely]]
    return eachLane<double (*)(double, double)>(::fmod, a, b);
  const F64 head = leadingBits<26>(divisor);
  const F64 left = (size - times * head) - times * (divisor - head);
  // The quotient may have been rounded up to a whole number.
  return withSignOf(left + keptIf(left < 0, divisor), a);
}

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

enum class Part : uint8_t { TruncatedQuotient, Rest, FlooredQuotient, FlooredRest };

template <Part Wanted, class V>
SMOLDER_INLINE V divide(V a, V b) {
  if constexpr (std::is_same_v<V, I64>) {
    // Sizes and positions are small, and float64 divides those exactly, two at a time.
    const I64 offset = constant(int64_t{1} << 50);
    if (!any(as<U64>((a + offset) | (b + offset)) >> 51)) [[likely]] {
      const F64 rounder = constant(kDoubleRounder);
      const F64 x = as<F64>(a + as<I64>(rounder)) - rounder, y = as<F64>(b + as<I64>(rounder)) - rounder;
      const F64 whole = Wanted >= Part::FlooredQuotient ? simd::floor(x / y) : simd::trunc(x / y);
      const bool isRest = Wanted == Part::Rest || Wanted == Part::FlooredRest;
      return as<I64>((isRest ? x - whole * y : whole) + rounder) - as<I64>(rounder);
    }
  }
  if constexpr (Wanted == Part::TruncatedQuotient) return quotient(a, b);
  if constexpr (Wanted == Part::Rest) return rest(a, b);
  if constexpr (Wanted == Part::FlooredQuotient) return flooredQuotient(a, b);
  if constexpr (Wanted == Part::FlooredRest) return flooredRest(a, b);
}

template <Part Wanted>
constexpr MapOp divisionOp(uint8_t cycles) {
  return mapOp<2, kNumbers | kUint64>([](auto a, auto b) { return divide<Wanted>(a, b); }, cycles);
}

}  // namespace

const MapOp kDivTrunc = divisionOp<Part::TruncatedQuotient>(10);
const MapOp kFmod = divisionOp<Part::Rest>(16);
const MapOp kDivFloor = divisionOp<Part::FlooredQuotient>(24);
const MapOp kRemainder = divisionOp<Part::FlooredRest>(18);

}  // namespace smolder::kernels
