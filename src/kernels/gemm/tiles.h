// The register-tiled pieces of a matrix product. None allocates, so all may run inside `parallelFor`.
// They do no cache blocking: `b` should fit the L2 cache, and four rows of `a` the L1 cache.
// Sizes are 1 or more, and strides count elements.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// Rows are taken this many at a time. Fewer run slower.
constexpr int kTileRows = 4;
/// `multiplyDots` takes columns this many at a time.
constexpr int kDotCols = 4;
constexpr int kPanelBytes = 32;
/// The columns in a panel of float32.
constexpr int kPanelCols = kPanelBytes / sizeof(float);
/// A finite float16's bits, moved down, are a float that is this many times too small.
constexpr float kFloat16Rebias = 0x1p112F;

struct Matrix {
  const void* data;
  int rowStride;
  int colStride;
  DType dtype = DType::Float32;

  Matrix transposed() const { return {data, colStride, rowStride, dtype}; }
  /// The part from this element on.
  Matrix from(int row, int col) const {
    return {advance(data, row * rowStride + col * colStride, itemSize(dtype)), rowStride, colStride, dtype};
  }
};

/// Where a product goes. Its columns lie side by side, and nothing past the last one is written.
struct Target {
  void* data;
  int rowStride;
  /// One value a column, added to every row. May be null.
  const void* bias = nullptr;
  /// Adds to what is there, and leaves `bias` out.
  bool accumulates = false;
  /// float32, float64, int32 or int64: what the product is computed in, and both its factors hold.
  DType dtype = DType::Float32;
  /// Only `multiplyPanels` heeds these. May be null.
  const Bounds* bounds = nullptr;

  Target from(int row, int col) const {
    const int size = itemSize(dtype);
    return {advance(data, row * rowStride + col, size),
            rowStride,
            bias != nullptr ? advance(bias, col, size) : nullptr,
            accumulates,
            dtype,
            bounds};
  }
};

/// A right-hand factor, cut into panels of columns. For packed panels `panelStride` is the whole depth times
/// `kPanelCols`. A row-major matrix serves as it lies, as `{data, kPanelCols, rowStride}`.
struct Panels {
  const void* data;
  int panelStride;
  int depthStride = kPanelCols;
};

/// Writes `b` as panels of `dtype`, and fills the last one up with zeros. For float32 that takes
/// `depth * roundUp(cols, kPanelCols)` elements.
Panels packPanels(void* to, const Matrix& b, int depth, int cols, DType dtype = DType::Float32);

/// Writes `source` as dense rows of `dtype`.
void packRows(void* to, const Matrix& source, int rows, int cols, DType dtype = DType::Float32);

/// `a` has contiguous rows, `aStride` apart.
void multiplyPanels(const Target& out, const void* a, int aStride, const Panels& b, int rows, int depth,
                    int cols);

/// The same, a few rows at a time, each followed by `epilogue` if that is not null.
void multiplyPanels(const Target& out, const void* a, int aStride, const Panels& b, int rows, int depth,
                    int cols, const Epilogue* epilogue, int thread = 0);

/// The product with a `b` whose columns are contiguous, as in a linear layer's weight. It needs no packing,
/// and keeps up with `multiplyPanels` from a depth of some hundreds on. `b` is of the target's dtype, or
/// for float32 may be bfloat16, which pays for one row.
void multiplyDots(const Target& out, const void* a, int aStride, const Matrix& b, int rows, int depth,
                  int cols);

/// The product of a few rows of float32 with a row-major `b`, which is read once, from end to end.
void multiplyStreaming(const Target& out, const Matrix& a, const Matrix& b, int rows, int depth, int cols);

}  // namespace smolder::kernels
