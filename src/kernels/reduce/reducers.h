// The ways in which reductions and scans combine elements. `Lane` is the type that a way works in over a
// short run, and `Total` the one that it keeps over a long one.
#pragma once

#include <limits>

#include "simd/lanes.h"

namespace smolder::kernels {

template <class T, class Wide, class Widest, bool Squares = false>
struct Add {
  using Element = T;
  using Lane = Wide;
  using Total = Widest;
  static constexpr Lane kStart = 0;
  SMOLDER_INLINE static auto enter(auto x) { return Squares ? x * x : x; }
  SMOLDER_INLINE static auto join(auto a, auto b) { return a + b; }
};

template <class T, class Widest>
struct Multiply {
  using Element = T;
  using Lane = Widest;
  using Total = Widest;
  static constexpr Lane kStart = 1;
  SMOLDER_INLINE static auto enter(auto x) { return x; }
  SMOLDER_INLINE static auto join(auto a, auto b) { return a * b; }
};

template <class T, bool IsMax>
struct Pick {
  using Element = T;
  using Lane = T;
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr Lane kStart = Limits::has_infinity ? (IsMax ? -Limits::infinity() : Limits::infinity())
                                                      : (IsMax ? Limits::lowest() : Limits::max());
  SMOLDER_INLINE static auto enter(auto x) { return x; }
  template <class V>
  SMOLDER_INLINE static V join(V a, V b) {
    const V best = IsMax ? simd::fastMax(a, b) : simd::fastMin(a, b);
    if constexpr (!Limits::has_infinity) {
      return best;
    } else if constexpr (sizeof(V) == 16) {
      return simd::as<V>(simd::as<simd::I32>(best) |
                         simd::as<simd::I32>(b != b));  // All ones is a NaN, which then stays.
    } else {
      return b != b ? b : best;
    }
  }
};

/// A pick among float32 in which NaN counts as the start.
template <bool IsMax>
struct PickNumber : Pick<float, IsMax> {
  SMOLDER_INLINE static auto join(auto a, auto b) {
    return IsMax ? simd::fastMax(a, b) : simd::fastMin(a, b);
  }
  SMOLDER_INLINE static auto enter(auto x) {
    if constexpr (sizeof(x) == 16) {
      return join(simd::constant(PickNumber::kStart), x);
    } else {
      return join(PickNumber::kStart, x);
    }
  }
};

}  // namespace smolder::kernels
