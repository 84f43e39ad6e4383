#include "kernels/copy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "kernels/convert.h"
#include "kernels/gemm/vectors.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kTileBytes = 16 << 10;
/// The shape of a small L1 cache.
constexpr int kCacheWays = 8;
constexpr int kWayBytes = 4096;
/// From here on the engine's memory.copy repays its call.
constexpr int kLongRowBytes = 1024;

/// Writes `count` elements, at least a vector's worth; the last vector overlaps the one before.
template <class T, class Source>
SMOLDER_INLINE void writeRow(T* to, int count, Source vectorAt) {
  const int last = count - kLanes<T>;
  for (int i = 0; i < last; i += kLanes<T>) store(to + i, vectorAt(i));
  store(to + last, vectorAt(last));
}

template <class V, int... Lane>
SMOLDER_INLINE V reversed(V value, std::integer_sequence<int, Lane...> /*lanes*/) {
  return shuffle<(static_cast<int>(sizeof...(Lane)) - 1 - Lane)...>(value, value);
}

template <class T>
SMOLDER_INLINE void copyRow(T* to, int toStep, const T* from, int step, int count) {
  if (toStep == 1 && count >= kLanes<T>) {
    if (step == 0) return writeRow(to, count, [value = splat(*from)](int) { return value; });
    if (step == -1) {
      return writeRow(to, count, [=](int i) {
        return reversed(load(from - i - (kLanes<T> - 1)), std::make_integer_sequence<int, kLanes<T>>());
      });
    }
    if constexpr (sizeof(T) == 4) {
      if (step == 2) {
        return writeRow(to, count, [=](int i) {
          return shuffle<0, 2, 4, 6>(load(from + 2 * i), load(from + 2 * i + 4));
        });
      }
    }
  }
  // The loop's own counting and V8's check for interrupts cost more than moving one element.
  for (; count >= 4; count -= 4) {
#pragma unroll
    for (int i = 0; i < 4; ++i, to += toStep, from += step) *to = *from;
  }
#pragma nounroll
  for (; count > 0; --count, to += toStep, from += step) *to = *from;
}

/// Contiguous rows of any dtype, at least a vector long. The strides count bytes.
[[gnu::noinline]] void copyBytes(char* to, int toStride, const char* from, int fromStride, int rows,
                                 uint32_t bytes) {
  for (; rows > 0; --rows, to = advance(to, toStride, 1), from = advance(from, fromStride, 1)) {
    if (bytes >= kLongRowBytes) {
      std::memcpy(to, from, bytes);
    } else {
      writeRow(to, static_cast<int>(bytes), [=](int i) { return load(from + i); });
    }
  }
}

/// The lanes of the first or the second halves of `a` and `b`, in turn.
template <int Half, class V, int... Lane>
SMOLDER_INLINE V interleaved(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int kCount = sizeof...(Lane);
  return shuffle<(Half * kCount / 2 + Lane / 2 + Lane % 2 * kCount)...>(a, b);
}

/// A block of `transpose` has a vector's rows, and this many columns.
template <class T>
constexpr int kBlockCols = std::min(kLanes<T>, 8);

/// `from` has its rows side by side and `to` its columns. Rows come in whole blocks, and the last block of
/// columns overlaps the one before.
template <class T>
[[gnu::noinline]] void transpose(T* to, int toStride, const T* from, int fromStride, int rows, int cols) {
  constexpr int kCols = kBlockCols<T>;
  constexpr auto kEachLane = std::make_integer_sequence<int, kLanes<T>>();
  for (int nextCol = 0; nextCol < cols; nextCol += kCols) {
    const int col = std::min(nextCol, cols - kCols);
    const T* source = from + col * fromStride;
    T* target = to + col;
    for (const T* end = source + rows; source != end; source += kLanes<T>, target += kLanes<T> * toStride) {
      Vec<T> v[kCols];
      SMOLDER_EACH(i, kCols) v[i] = load(source + i * fromStride);
      // Each perfect shuffle moves one bit of an element's column into its lane.
      SMOLDER_EACH(round, std::countr_zero(unsigned{kCols})) {
        Vec<T> next[kCols];
        SMOLDER_EACH(i, kCols / 2) {
          next[2 * i] = interleaved<0>(v[i], v[i + kCols / 2], kEachLane);
          next[2 * i + 1] = interleaved<1>(v[i], v[i + kCols / 2], kEachLane);
        }
        SMOLDER_EACH(i, kCols) v[i] = next[i];
      }
      SMOLDER_EACH(i, kCols) {
        if constexpr (sizeof(T) == 1) {
          SMOLDER_EACH(half, 2) {
            const uint64_t bytes = as<U64>(v[i])[half];
            std::memcpy(target + (2 * i + half) * toStride, &bytes, sizeof bytes);
          }
        } else {
          store(target + i * toStride, v[i]);
        }
      }
    }
  }
}

template <class T>
void copyPlaneOf(const Plane& to, const Plane& from, int rows, int cols) {
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  Plane out = to;
  Plane in = from;
  if (out.colStride == 1 && in.rowStride == 1 && in.colStride > 1 && rows >= kLanes<T> &&
      cols >= kBlockCols<T>) {
    transpose(target, out.rowStride, source, in.colStride, rows & -kLanes<T>, cols);
    if (const int last = rows - kLanes<T>; rows % kLanes<T> != 0)
      transpose(target + last * out.rowStride, out.rowStride, source + last, in.colStride, kLanes<T>, cols);
    return;
  }
  if (cols < 4 && rows > cols) {  // The long side makes the better inner loop.
    out = to.transposed();
    in = from.transposed();
    const int longSide = rows;
    rows = cols;
    cols = longSide;
  }
  if (out.colStride == 1 && in.colStride == 1 && cols >= kLanes<T>) {
    constexpr int kSize = sizeof(T);
    return copyBytes(to.data, out.rowStride * kSize, from.data, in.rowStride * kSize, rows, cols * sizeof(T));
  }
  for (int row = 0; row < rows; ++row) {
    copyRow(target + row * out.rowStride, out.colStride, source + row * in.rowStride, in.colStride, cols);
  }
}

}  // namespace

void copyPlane(const Plane& to, const Plane& from, int rows, int cols, int itemSize) {
  switch (itemSize) {
    case 1: return copyPlaneOf<uint8_t>(to, from, rows, cols);
    case 2: return copyPlaneOf<uint16_t>(to, from, rows, cols);
    case 4: return copyPlaneOf<uint32_t>(to, from, rows, cols);
    default: return copyPlaneOf<uint64_t>(to, from, rows, cols);
  }
}

Plane gatherPlane(char* buffer, DType toType, const Plane& from, DType fromType, int rows, int cols,
                  char* spare) {
  const char* dense = from.data;
  if (toType == fromType || !from.isDense(rows, cols)) {
    const Plane target{toType == fromType ? buffer : spare, cols, 1};
    copyPlane(target, from, rows, cols, itemSize(fromType));
    dense = target.data;
  }
  if (toType != fromType) convert(buffer, toType, dense, fromType, rows * cols);
  return {buffer, cols, 1};
}

void repeatElement(char* to, DType toType, const void* from, DType fromType, int count) {
  alignas(8) char element[8];
  convert(element, toType, from, fromType, 1);
  copyPlane({to, 0, 1}, {element, 0, 0}, 1, count, itemSize(toType));
}

void copy(const Dims& shape, const Strided& to, const Strided& from) {
  if (shape.contains(0)) return;
  const Strided operands[] = {to, from};
  const int size = itemSize(to.dtype);
  LoopNest nest(shape, operands, 2);
  const int tiles = nest.cut(kTileBytes / size);
  parallelFor(tiles, int64_t{elementCount(shape)} * size / tiles / 8 + 40, [&](int begin, int end, int) {
    alignas(16) char buffer[kTileBytes];
    nest.visit(begin, end, [&](const Tile& tile) {
      const Plane& target = tile.planes[0];
      Plane source = tile.planes[1];
      // Rows that lie a multiple of a large power of 2 apart share cache sets, so a transpose must not write
      // down many.
      const int alignment = 1 << std::countr_zero(unsigned{kWayBytes} | target.rowStride * size);
      if (source.rowStride == 1 && source.colStride > 1 && tile.rows * alignment > kCacheWays * kWayBytes) {
        source = gatherPlane(buffer, to.dtype, source, to.dtype, tile.rows, tile.cols, nullptr);
      }
      copyPlane(target, source, tile.rows, tile.cols, size);
    });
  });
}

}  // namespace smolder::kernels
