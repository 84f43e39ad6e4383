// Bringing a factor of any dtype and strides into the order that a microkernel reads.
#include <algorithm>

#include "kernels/copy.h"
#include "kernels/gemm/vectors.h"
#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kStagedElements = 2048;

Plane planeOf(const Matrix& matrix) {
  return {const_cast<char*>(static_cast<const char*>(matrix.data)), matrix.rowStride, matrix.colStride};
}

/// Widens half floats in groups of 8, which are written `step` apart.
[[gnu::noinline]] void widenGroups(float* to, int step, const Matrix& source, int groups) {
  const auto* from = static_cast<const uint16_t*>(source.data);
  const uint16_t* end = from + 8 * groups;
  const U16 zeros = as<U16>(constant(0U));
  if (source.dtype == DType::Bfloat16) {
    for (; from != end; from += 8, to += step) {
      store(to, as<F32>(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(zeros, load(from))));
      store(to + 4, as<F32>(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(zeros, load(from))));
    }
    return;
  }
  // Rebiasing holds for subnormal numbers too. If there is an infinity or a NaN, all are done again in the
  // general way.
  const U16 magnitude = as<U16>(constant(0x7fff7fffU));
  const auto rebiased = [](U16 words) {
    return as<F32>(as<I32>(words) >> 3 & constant<int32_t>(0x8fffe000)) * constant(kFloat16Rebias);
  };
  U16 largest{};
  float* const first = to;
  for (const uint16_t* at = from; at != end; at += 8, to += step) {
    const U16 halves = load(at);
    largest = integerMax(largest, halves & magnitude);
    store(to, rebiased(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(zeros, halves)));
    store(to + 4, rebiased(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(zeros, halves)));
  }
  if (!any(as<I16>(largest) >= 0x7c00)) return;
  for (to = first; from != end; from += 8, to += step) {
    store(to, fromFloat16(loadHalves(from)));
    store(to + 4, fromFloat16(loadHalves(from + 4)));
  }
}

/// `cols` is 8 or more, and a ragged last group overlaps the one before.
void widenRows(float* to, int toStride, const Matrix& source, int rows, int cols) {
  for (int row = 0; row < rows; ++row, to += toStride) {
    widenGroups(to, 8, source.from(row, 0), cols / 8);
    if (cols % 8 != 0) widenGroups(to + cols - 8, 8, source.from(row, cols - 8), 1);
  }
}

bool hasHalfRows(const Matrix& source, DType dtype) {
  return isHalf(source.dtype) && source.colStride == 1 && dtype == DType::Float32;
}

/// Copies to a place of any dtype with `toStride` between rows.
void place(char* to, int toStride, DType dtype, const Matrix& source, int rows, int cols) {
  const int size = itemSize(dtype);
  if (source.dtype == dtype) return copyPlane({to, toStride, 1}, planeOf(source), rows, cols, size);
  if (hasHalfRows(source, dtype) && cols >= 8)
    return widenRows(reinterpret_cast<float*>(to), toStride, source, rows, cols);
  // Conversion wants dense runs, so tiles are staged in the order in which the source lies.
  const bool isTransposed = source.rowStride == 1 && source.colStride != 1;
  const int tileCols = std::min(cols, isTransposed ? 8 : 32);
  const int tileRows = kStagedElements / tileCols;
  TileBuffer<kStagedElements> staged;
  TileBuffer<kStagedElements> scratch;
  for (int col = 0; col < cols; col += tileCols) {
    for (int row = 0; row < rows; row += tileRows) {
      const int height = std::min(tileRows, rows - row);
      const int width = std::min(tileCols, cols - col);
      const Matrix from = isTransposed ? source.from(row, col).transposed() : source.from(row, col);
      const int runs = isTransposed ? width : height;
      const int run = isTransposed ? height : width;
      const Plane tile{staged.bytes, run, 1};
      if (hasHalfRows(from, dtype) && run >= 8) {
        widenRows(reinterpret_cast<float*>(tile.data), run, from, runs, run);
      } else {
        gatherPlane(tile.data, dtype, planeOf(from), from.dtype, runs, run, scratch.bytes);
      }
      copyPlane({to + (row * toStride + col) * size, toStride, 1}, isTransposed ? tile.transposed() : tile,
                height, width, size);
    }
  }
}

/// Reads a byte of each cache line, since wasm has no prefetch instruction. With no stores between these
/// loads, many more lines are on their way from main memory at once than in a copy.
void prefetchRows(const volatile uint8_t* from, int rowBytes, int rows, int bytes) {
  constexpr int kLineBytes = 64;
  for (int row = 0; row < rows; ++row, from += rowBytes) {
    for (int at = 0; at < bytes; at += kLineBytes) static_cast<void>(from[at]);
  }
}

/// Whole panels from contiguous rows. A few rows are read side by side, each from end to end.
void packFromRows(uint8_t* to, const uint8_t* from, int rowBytes, int depth, int panels) {
  constexpr int kRowsAtOnce = 32;
  for (int first = 0; first < depth; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, depth - first);
    prefetchRows(from + first * rowBytes, rowBytes, count, panels * kPanelBytes);
    for (int panel = 0; panel < panels; ++panel) {
      const uint8_t* source = from + first * rowBytes + panel * kPanelBytes;
      uint8_t* target = to + (panel * depth + first) * kPanelBytes;
      for (int row = 0; row < count; ++row, source += rowBytes, target += kPanelBytes) {
        store(target, load(source));
        store(target + 16, load(source + 16));
      }
    }
  }
}

/// One whole panel of 4-byte elements from contiguous columns. A ragged last step overlaps the one before.
void packFromColumns(uint32_t* to, const uint32_t* from, int colStride, int depth) {
  for (int next = 0; next < depth; next += 4) {
    const int k = std::min(next, depth - 4);
    SMOLDER_EACH(half, 2) {
      U32 v[4];
      SMOLDER_EACH(i, 4) v[i] = load(from + (4 * half + i) * colStride + k);
      transpose4x4(v[0], v[1], v[2], v[3]);
      SMOLDER_EACH(i, 4) store(to + (k + i) * kPanelCols + 4 * half, v[i]);
    }
  }
}

}  // namespace

Panels packPanels(void* to, const Matrix& b, int depth, int cols, DType dtype) {
  const int size = itemSize(dtype);
  const int width = kPanelBytes / size;
  int done = 0;
  if (b.dtype == dtype && b.colStride == 1) {
    done = cols / width;
    packFromRows(static_cast<uint8_t*>(to), static_cast<const uint8_t*>(b.data), b.rowStride * size, depth,
                 done);
  } else if (b.dtype == dtype && b.rowStride == 1 && size == 4 && depth >= 4) {
    for (; done < cols / width; ++done) {
      packFromColumns(static_cast<uint32_t*>(to) + done * depth * width,
                      static_cast<const uint32_t*>(b.from(0, done * width).data), b.colStride, depth);
    }
  } else if (hasHalfRows(b, dtype)) {
    done = cols / width;
    for (int k = 0; k < depth; ++k)
      widenGroups(static_cast<float*>(to) + k * width, depth * width, b.from(k, 0), done);
  }
  for (int col = done * width; col < cols; col += width) {
    char* panel = advance(to, col * depth, size);
    if (cols - col < width) __builtin_memset(panel, 0, depth * kPanelBytes);
    place(panel, width, dtype, b.from(0, col), depth, std::min(width, cols - col));
  }
  return {to, depth * width, width};
}

void packRows(void* to, const Matrix& source, int rows, int cols, DType dtype) {
  place(static_cast<char*>(to), cols, dtype, source, rows, cols);
}

}  // namespace smolder::kernels
