#include "kernels/copy.h"

#include <cstring>
#include <utility>

#include "kernels/convert.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kTileBytes = 16 << 10;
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
    if (step == 1 && count * sizeof(T) >= kLongRowBytes)
      return void(std::memcpy(to, from, count * sizeof(T)));
    if (step == 1) return writeRow(to, count, [=](int i) { return load(from + i); });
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

/// `from` has its rows side by side and `to` its columns. Edge blocks overlap their neighbours.
void transposeWords(uint32_t* to, int toStride, const uint32_t* from, int fromStride, int rows, int cols) {
  for (int nextCol = 0; nextCol < cols; nextCol += 4) {
    const int col = nextCol + 4 > cols ? cols - 4 : nextCol;
    for (int nextRow = 0; nextRow < rows; nextRow += 4) {
      const int row = nextRow + 4 > rows ? rows - 4 : nextRow;
      const uint32_t* source = from + col * fromStride + row;
      U32 a = load(source);
      U32 b = load(source + fromStride);
      U32 c = load(source + 2 * fromStride);
      U32 d = load(source + 3 * fromStride);
      transpose4x4(a, b, c, d);
      uint32_t* target = to + row * toStride + col;
      store(target, a);
      store(target + toStride, b);
      store(target + 2 * toStride, c);
      store(target + 3 * toStride, d);
    }
  }
}

template <class T>
void copyPlaneOf(const Plane& to, const Plane& from, int rows, int cols) {
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  Plane out = to;
  Plane in = from;
  if constexpr (sizeof(T) == 4) {
    if (out.colStride == 1 && in.rowStride == 1 && in.colStride > 1 && rows >= 4 && cols >= 4) {
      return transposeWords(target, out.rowStride, source, in.colStride, rows, cols);
    }
  }
  if (cols < 4 && rows > cols) {  // The long side makes the better inner loop.
    out = to.transposed();
    in = from.transposed();
    const int longSide = rows;
    rows = cols;
    cols = longSide;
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
      // Rows that lie a multiple of 2 KiB apart share cache sets, so a transpose must not write down them.
      if (source.rowStride == 1 && source.colStride > 1 && target.rowStride * size % 2048 == 0) {
        source = gatherPlane(buffer, to.dtype, source, to.dtype, tile.rows, tile.cols, nullptr);
      }
      copyPlane(target, source, tile.rows, tile.cols, size);
    });
  });
}

}  // namespace smolder::kernels
