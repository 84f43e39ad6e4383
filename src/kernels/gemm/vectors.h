// What the microkernels of matrix products share.
#pragma once

#include <type_traits>

#include "kernels/gemm/tiles.h"
#include "simd/half.h"

/// A loop that is always unrolled, so that the arrays it indexes become registers.
#define SMOLDER_EACH(index, count) \
  _Pragma("clang loop unroll(full)") for (int index = 0; index < (count); ++index)

namespace smolder::kernels {

template <class V>
SMOLDER_INLINE V multiplyAdd(V a, V b, V c) {
  if constexpr (std::is_floating_point_v<std::remove_cvref_t<decltype(a[0])>>) {
    return simd::madd(a, b, c);
  } else {
    return a * b + c;
  }
}

/// Clamps some vectors in place, if they are of float32 and `bounds` is not null.
template <int Count, class V>
SMOLDER_INLINE void clampEach(V* values, const Bounds* bounds) {
  if constexpr (std::is_same_v<V, simd::F32>) {
    if (bounds == nullptr) return;
    const V low = simd::splat(bounds->low);
    const V high = simd::splat(bounds->high);
    SMOLDER_EACH(i, Count) values[i] = simd::fastMin(simd::fastMax(values[i], low), high);
  }
}

/// What a tile's sums are added to: the target, the bias or zeros. Adding last, rather than starting from
/// it, sums a long depth by blocks, which is the more accurate way.
template <class T>
struct Addend {
  SMOLDER_INLINE Addend(const Target& out, int col) {
    static constexpr uint64_t kZeros[8] = {};
    const void* source = out.accumulates ? out.data : out.bias;
    data = source != nullptr ? static_cast<const T*>(source) + col : reinterpret_cast<const T*>(kZeros);
    rowStride = out.accumulates ? out.rowStride : 0;
    colStride = source != nullptr ? 1 : 0;
  }

  const T* data;
  int rowStride;
  int colStride;
};

}  // namespace smolder::kernels
