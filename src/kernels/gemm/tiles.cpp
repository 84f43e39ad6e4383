// The outer-product microkernel: a tile of 8 vectors or fewer stays in registers over the whole depth.
// V8 has 15 vector registers on x86, and does all of a step's loads before its arithmetic. So a larger tile,
// or a loop unrolled by hand, spills and runs at half the speed.
#include "kernels/gemm/tiles.h"

#include <algorithm>

#include "kernels/gemm/vectors.h"
#include "kernels/loop_nest.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Up to `kTileRows` rows of a product.
struct Strip {
  Target out;
  const void* const* starts;
  Panels b;
  int depth;
  int cols;
};

/// Writes the first `count` columns of a tile that the target's edge cuts.
template <class T>
[[gnu::noinline]] void writeEdge(const Target& out, int col, const T* tile, int rows, int width, int count) {
  const Addend<T> addend(out, col);
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < count; j += kLanes<T>) {
      Vec<T> sum = load(tile + row * width + j) + load(addend.data + row * addend.rowStride + j);
      clampEach<1>(&sum, out.bounds);
      storeFirst(static_cast<T*>(out.data) + row * out.rowStride + col + j, sum, count - j);
    }
  }
}

/// Few rows take two panels at once, to have enough sums under way.
template <class T, int Rows, int Span = Rows <= 2 ? 2 : 1>
void multiplyStrip(const Strip& strip) {
  constexpr int kVectors = 2 * Span;
  constexpr int kWidth = kVectors * kLanes<T>;
  const T* panel = static_cast<const T*>(strip.b.data);
  T* out = static_cast<T*>(strip.out.data);
  Addend<T> addend(strip.out, 0);
  for (int left = strip.cols; left > 0; left -= kWidth) {
    Vec<T> sums[Rows][kVectors] = {};
    const T* b[2] = {panel, left > kWidth / 2 ? panel + strip.b.panelStride : panel};
    const int step = strip.b.depthStride;
    const T* a[Rows];
    SMOLDER_EACH(row, Rows) a[row] = static_cast<const T*>(strip.starts[row]);
    const T* end = a[0] + strip.depth;
    do {
      Vec<T> weights[kVectors];
      SMOLDER_EACH(v, kVectors) weights[v] = load(b[v / 2] + v % 2 * kLanes<T>);
      SMOLDER_EACH(i, Span) b[i] += step;
      SMOLDER_EACH(row, Rows) {
        const Vec<T> factor = splat(*a[row]++);
        SMOLDER_EACH(v, kVectors) sums[row][v] = multiplyAdd(factor, weights[v], sums[row][v]);
      }
    } while (a[0] != end);

    if (left < kWidth) {
      alignas(16) T tile[Rows * kWidth];
      SMOLDER_EACH(i, Rows * kVectors) store(tile + i * kLanes<T>, sums[i / kVectors][i % kVectors]);
      return writeEdge(strip.out, strip.cols - left, tile, Rows, kWidth, left);
    }
    const int outStride = strip.out.rowStride;
    Vec<T> results[Rows * kVectors];
    SMOLDER_EACH(row, Rows) {
      SMOLDER_EACH(v, kVectors)
      results[row * kVectors + v] = sums[row][v] + load(addend.data + row * addend.rowStride + v * kLanes<T>);
    }
    clampEach<Rows * kVectors>(results, strip.out.bounds);
    SMOLDER_EACH(i, Rows * kVectors)
    store(out + i / kVectors * outStride + i % kVectors * kLanes<T>, results[i]);
    panel += Span * strip.b.panelStride;
    out += kWidth;
    addend.data += kWidth * addend.colStride;
  }
}

/// Four columns or fewer, from `col` on. Past the last row, that row is done again.
void multiplyNarrow(const Target& out, const float* aData, int aStride, const Panels& panels, int rows,
                    int depth, int col, int cols) {
  const Addend<float> addend(out, col);
  const float* panel = static_cast<const float*>(panels.data) + col / kPanelCols * panels.panelStride;
  for (int first = 0; first < rows; first += kTileRows) {
    F32 sums[kTileRows] = {};
    const float* a[kTileRows];
    SMOLDER_EACH(row, kTileRows) a[row] = aData + std::min(first + row, rows - 1) * aStride;
    const float* b = panel;
    const float* end = a[0] + depth;
    do {
      const F32 weights = load(b);
      b += panels.depthStride;
      SMOLDER_EACH(row, kTileRows) sums[row] = madd(splat(*a[row]++), weights, sums[row]);
    } while (a[0] != end);
    SMOLDER_EACH(row, kTileRows) {
      if (first + row == rows) return;
      F32 sum = sums[row] + load(addend.data + (first + row) * addend.rowStride);
      clampEach<1>(&sum, out.bounds);
      storeFirst(static_cast<float*>(out.data) + (first + row) * out.rowStride + col, sum, cols);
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

void multiplyPanels(const Target& out, const void* a, int aStride, const Panels& b, int rows, int depth,
                    int cols) {
  if (const int rest = cols % kPanelCols; rest > 0 && rest <= 4 && out.dtype == DType::Float32) {
    cols -= rest;
    multiplyNarrow(out, static_cast<const float*>(a), aStride, b, rows, depth, cols, rest);
    if (cols == 0) return;
  }
  const StripKernel* kernels = kernelsFor(out.dtype);
  const int size = itemSize(out.dtype);
  const void* starts[kTileRows];
  Strip strip{out, starts, b, depth, cols};
  for (int row = 0; row < rows;) {
    int count = std::min(kTileRows, rows - row);
    if (kernels[count - 1] == nullptr) count = 1;
    SMOLDER_EACH(i, kTileRows) starts[i] = advance(a, (row + i) * aStride, size);
    strip.out.data = advance(out.data, row * out.rowStride, size);
    kernels[count - 1](strip);
    row += count;
  }
}

void multiplyPanels(const Target& out, const void* a, int aStride, const Panels& b, int rows, int depth,
                    int cols, const Epilogue* epilogue, int thread) {
  if (epilogue == nullptr || epilogue->bounds() != nullptr) {
    Target bounded = out;
    if (epilogue != nullptr) bounded.bounds = epilogue->bounds();
    return multiplyPanels(bounded, a, aStride, b, rows, depth, cols);
  }
  const int size = itemSize(out.dtype);
  const int step = std::max(kEpilogueBytes / size / cols / kTileRows, 1) * kTileRows;
  for (int row = 0; row < rows; row += step) {
    const int count = std::min(step, rows - row);
    const Target block = out.from(row, 0);
    multiplyPanels(block, advance(a, row * aStride, size), aStride, b, count, depth, cols);
    epilogue->finish(block.data, out.rowStride, count, cols, thread);
  }
}

}  // namespace smolder::kernels
