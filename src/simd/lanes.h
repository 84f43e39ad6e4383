// Signs, masks and widths of float lanes, for functions that are written once for float32 and float64.
#pragma once

#include <type_traits>

#include "simd/simd.h"

namespace smolder::simd {

constexpr float kInfinity = __builtin_inff();

template <class V>
using LaneOf = std::remove_cvref_t<decltype(V{}[0])>;

/// Weak, so that the compiler may not assume its value.
[[gnu::weak]] extern const uint32_t kUnseenZero = 0;

/// A splat for use in loops. The compiler repeats a vector literal at each use, and newer V8 then builds it
/// anew each time round, which halves the speed of a polynomial. This one is made once, before the loop.
template <class T>
SMOLDER_INLINE Vec<T> constant(T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return splat(as<T>(as<Bits>(value) ^ kUnseenZero));
}

/// The same, for code that is written once for several types.
template <class V>
SMOLDER_INLINE V everyLane(double value) {
  return constant(static_cast<LaneOf<V>>(value));
}

/// Only the sign bit of each lane.
template <class V>
SMOLDER_INLINE U32 signOf(V value) {
  return as<U32>(value) & as<U32>(everyLane<V>(-0.0));
}

/// Negates the lanes whose bit is set in `sign`.
template <class V>
SMOLDER_INLINE V flipped(V value, U32 sign) {
  return as<V>(as<U32>(value) ^ sign);
}

template <class V>
SMOLDER_INLINE V withSignOf(V value, V other) {
  return flipped(abs(value), signOf(other));
}

/// Zero outside `mask`: one instruction, where a choice of two values takes three.
template <class V, class Mask>
SMOLDER_INLINE V keptIf(Mask mask, V value) {
  return as<V>(as<Mask>(value) & mask);
}

/// NaN inside `mask`.
template <class V, class Mask>
SMOLDER_INLINE V spoiledIf(Mask mask, V value) {
  return as<V>(as<Mask>(value) | mask);
}

/// NaN stays.
template <class V>
SMOLDER_INLINE V clamped(V x, double low, double high) {
  return fastMin(fastMax(x, everyLane<V>(low)), everyLane<V>(high));
}

template <class V>
SMOLDER_INLINE V floor(V x) {
  return __builtin_elementwise_floor(x);
}

template <class V>
SMOLDER_INLINE V trunc(V x) {
  return __builtin_elementwise_trunc(x);
}

/// The first two lanes, and the last two, in float64.
template <class V>
SMOLDER_INLINE F64 lowDoubles(V x) {
  return convert<F64>(__builtin_shufflevector(x, x, 0, 1));
}

template <class V>
SMOLDER_INLINE F64 highDoubles(V x) {
  return lowDoubles(shuffle<2, 3, 2, 3>(x, x));
}

/// `x` cut to `Bits` significant bits, so that its product with a short enough number is exact.
template <int Bits>
SMOLDER_INLINE F64 leadingBits(F64 x) {
  return as<F64>(as<U64>(x) >> (53 - Bits) << (53 - Bits));
}

/// Doubles this large are 1 apart, so adding it rounds, and leaves the whole number in the low 32 bits.
constexpr double kDoubleRounder = 0x1.8p52;

SMOLDER_INLINE U32 lowWords(F64 a, F64 b) { return shuffle<0, 2, 4, 6>(as<U32>(a), as<U32>(b)); }

}  // namespace smolder::simd
