// Bringing a factor of any dtype and strides into the order that a microkernel reads.
#include <algorithm>

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/gemm_vectors.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kStagedElements = 1024;

Plane planeOf(const Matrix& matrix) {
  return {const_cast<char*>(static_cast<const char*>(matrix.data)), matrix.rowStride, matrix.colStride};
}

/// Copies to a place of any dtype with `toStride` between rows.
void place(char* to, int toStride, DType dtype, const Matrix& source, int rows, int cols) {
  const int size = itemSize(dtype);
  if (source.dtype == dtype) return copyPlane({to, toStride, 1}, planeOf(source), rows, cols, size);
  if (source.colStride == 1 && cols >= 32) {
    for (int row = 0; row < rows; ++row)
      convert(to + row * toStride * size, dtype, source.from(row, 0).data, source.dtype, cols);
    return;
  }
  // Conversion wants dense runs, so tiles are staged in the order in which the source lies.
  const bool isTransposed = source.rowStride == 1 && source.colStride != 1;
  const int tileCols = std::min(cols, isTransposed ? 8 : 32);
  const int tileRows = kStagedElements / tileCols;
  TileBuffer<kStagedElements> staged;
  TileBuffer<kStagedElements> spare;
  for (int col = 0; col < cols; col += tileCols) {
    for (int row = 0; row < rows; row += tileRows) {
      const int height = std::min(tileRows, rows - row);
      const int width = std::min(tileCols, cols - col);
      const Plane from = planeOf(source.from(row, col));
      const Plane tile =
          gatherPlane(staged.bytes, dtype, isTransposed ? from.transposed() : from, source.dtype,
                      isTransposed ? width : height, isTransposed ? height : width, spare.bytes);
      copyPlane({to + (row * toStride + col) * size, toStride, 1}, isTransposed ? tile.transposed() : tile,
                height, width, size);
    }
  }
}

/// Whole panels from contiguous rows. A few rows are read side by side, each from end to end.
void packFromRows(uint8_t* to, const uint8_t* from, int rowBytes, int depth, int panels) {
  constexpr int kRowsAtOnce = 8;
  for (int first = 0; first < depth; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, depth - first);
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

}  // namespace

Panels packPanels(void* to, const Matrix& b, int depth, int cols, DType dtype) {
  const int size = itemSize(dtype);
  const int width = kPanelBytes / size;
  int done = 0;
  if (b.dtype == dtype && b.colStride == 1) {
    done = cols / width;
    packFromRows(static_cast<uint8_t*>(to), static_cast<const uint8_t*>(b.data), b.rowStride * size, depth,
                 done);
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
