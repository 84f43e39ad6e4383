// The outer-product microkernel: a tile of up to 4 rows by 2 vectors stays in registers over the whole depth.
// With the operands that makes 12 vectors; V8 has 15 on x86, and spills a larger tile.
#include "kernels/gemm_tiles.h"

#include <algorithm>

#include "kernels/gemm_vectors.h"
#include "kernels/loop_nest.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Up to `kTileRows` rows of a product.
struct Strip {
  Target out;
  const void* const* starts;
  int taps;
  Panels b;
  int run;
  int cols;
};

template <class T, int Rows>
void multiplyStrip(const Strip& strip) {
  constexpr int kWidth = kLanes<T>;
  const T* panel = static_cast<const T*>(strip.b.data);
  for (int col = 0; col < strip.cols; col += 2 * kWidth, panel += strip.b.panelStride) {
    Vec<T> sums[Rows][2] = {};
    const T* b = panel;
    const int step = strip.b.depthStride;
    int tap = 0;
    do {
      const T* a[Rows];
      SMOLDER_EACH(row, Rows) a[row] = static_cast<const T*>(strip.starts[row * strip.taps + tap]);
      const T* end = a[0] + strip.run;
      do {
        const Vec<T> left = load(b);
        const Vec<T> right = load(b + kWidth);
        b += step;
        SMOLDER_EACH(row, Rows) {
          const Vec<T> factor = splat(*a[row]++);
          sums[row][0] = multiplyAdd(factor, left, sums[row][0]);
          sums[row][1] = multiplyAdd(factor, right, sums[row][1]);
        }
      } while (a[0] != end);
    } while (++tap < strip.taps);

    const int count = strip.cols - col;
    T* out = static_cast<T*>(strip.out.data) + col;
    const Addend<T> addend(strip.out, col);
    SMOLDER_EACH(row, Rows) {
      const T* from = addend.data + row * addend.rowStride;
      storeTwo(out + row * strip.out.rowStride, sums[row][0] + load(from), sums[row][1] + load(from + kWidth),
               count);
    }
  }
}

using StripKernel = void (*)(const Strip&);

template <class T>
constexpr StripKernel kPlainKernels[] = {multiplyStrip<T, 1>, nullptr, nullptr, multiplyStrip<T, 4>};
constexpr StripKernel kFloatKernels[] = {multiplyStrip<float, 1>, multiplyStrip<float, 2>,
                                         multiplyStrip<float, 3>, multiplyStrip<float, 4>};

/// By the number of rows less one. Only float32 has one for each.
const StripKernel* kernelsFor(DType dtype) {
  if (dtype == DType::Float32) return kFloatKernels;
  if (dtype == DType::Float64) return kPlainKernels<double>;
  return dtype == DType::Int32 ? kPlainKernels<int32_t> : kPlainKernels<int64_t>;
}

}  // namespace

Matrix Matrix::from(int row, int col) const {
  return {advance(data, row * rowStride + col * colStride, itemSize(dtype)), rowStride, colStride, dtype};
}

Target Target::from(int row, int col) const {
  const int size = itemSize(dtype);
  return {advance(data, row * rowStride + col, size), rowStride,
          bias != nullptr ? advance(bias, col, size) : nullptr, accumulates, dtype};
}

void multiplyPanels(const Target& out, const void* a, int aStride, const Panels& b, int rows, int depth,
                    int cols) {
  const StripKernel* kernels = kernelsFor(out.dtype);
  const int size = itemSize(out.dtype);
  const void* starts[kTileRows];
  Strip strip{out, starts, 1, b, depth, cols};
  for (int row = 0; row < rows;) {
    int count = std::min(kTileRows, rows - row);
    if (kernels[count - 1] == nullptr) count = 1;
    SMOLDER_EACH(i, kTileRows) starts[i] = advance(a, (row + i) * aStride, size);
    strip.out.data = advance(out.data, row * out.rowStride, size);
    kernels[count - 1](strip);
    row += count;
  }
}

void multiplyIndirect(const Target& out, const float* const* starts, int taps, const Panels& b, int rows,
                      int run, int cols) {
  Strip strip{out, nullptr, taps, b, run, cols};
  for (int row = 0; row < rows; row += kTileRows) {
    strip.starts = reinterpret_cast<const void* const*>(starts + row * taps);
    strip.out.data = static_cast<float*>(out.data) + row * out.rowStride;
    kFloatKernels[std::min(kTileRows, rows - row) - 1](strip);
  }
}

}  // namespace smolder::kernels
