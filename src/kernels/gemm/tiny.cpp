// Batches of products so small that setting each up would cost more than its arithmetic.
#include <algorithm>

#include "kernels/gemm/plan.h"
#include "kernels/gemm/vectors.h"
#include "runtime/parallel.h"

namespace smolder::kernels::gemm_plan {
namespace {

using namespace simd;

constexpr int kMostTinyDepth = 16;
constexpr int kMostTinyCols = 4;

/// One vector of columns, from `col`. Two rows of the result go together, and past the last, that one is done
/// again.
template <class T, bool IsRowMajor>
void multiplyRun(const Product& p, void* outData, const void* aData, const void* bData, int col, int count,
                 int aStep, int bStep) {
  using V = Vec<T>;
  T* out = static_cast<T*>(outData) + col;
  const T* a = static_cast<const T*>(aData);
  const T* b = static_cast<const T*>(bData) + col * p.b.colStride;
  const int rows = p.rows;
  const int depth = p.depth;
  const int cols = p.cols - col;
  const int bStride = p.b.rowStride;
  const int outStride = p.out.rowStride;
  int columns[kLanes<T>];
  SMOLDER_EACH(lane, kLanes<T>) columns[lane] = std::min(lane, cols - 1) * p.b.colStride;
  const V bias = p.out.bias != nullptr ? load(static_cast<const T*>(p.out.bias) + col) : V{};
  for (; count > 0; --count, a += aStep, b += bStep, out += rows * outStride) {
    for (int row = 0; row < rows; row += 2) {
      const int next = std::min(row + 1, rows - 1);
      const T* upper = a + row * p.a.rowStride;
      const T* lower = a + next * p.a.rowStride;
      V sums[2] = {};
      const T* from = b;
      for (int k = 0; k < depth; ++k, from += bStride) {
        V weights = IsRowMajor ? load(from) : splat(from[0]);
        if (!IsRowMajor) SMOLDER_EACH(lane, kLanes<T> - 1) weights[lane + 1] = from[columns[lane + 1]];
        sums[0] = madd(splat(upper[k]), weights, sums[0]);
        sums[1] = madd(splat(lower[k]), weights, sums[1]);
      }
      storeFirst(out + row * outStride, sums[0] + bias, cols);
      storeFirst(out + next * outStride, sums[1] + bias, cols);
    }
  }
}

}  // namespace

bool isTiny(const Product& p) {
  return isFloat(p.out.dtype) && p.b.dtype == p.out.dtype && !p.out.accumulates && p.cols <= kMostTinyCols &&
         p.rows <= 2 * kTileRows && p.depth <= kMostTinyDepth;
}

void multiplyTiny(const Product& p, const Batch& batch) {
  const int last = batch.shape.size() - 1;
  const int size = itemSize(p.out.dtype);
  const int most = kEpilogueBytes / size / p.rows / p.cols;
  const bool isRowMajor = p.b.colStride == 1 || p.cols == 1;
  const auto run = size == 4 ? (isRowMajor ? multiplyRun<float, true> : multiplyRun<float, false>)
                             : (isRowMajor ? multiplyRun<double, true> : multiplyRun<double, false>);
  parallelFor(elementCount(batch.shape), p.rows * (p.depth + 4), [&](int begin, int end, int thread) {
    for (int count = 0; begin < end; begin += count) {
      count = std::min({batch.shape[last] - begin % batch.shape[last], end - begin, most});
      char* out = advance(p.out.data, begin * p.rows * p.out.rowStride, size);
      const char* a = advance(p.a.data, offsetAt(begin, batch.shape, batch.aStrides), size);
      const char* b = advance(p.b.data, offsetAt(begin, batch.shape, batch.bStrides), size);
      for (int col = 0; col < p.cols; col += 16 / size)
        run(p, out, a, b, col, count, batch.aStrides[last], batch.bStrides[last]);
      if (p.epilogue != nullptr) p.epilogue->finish(out, p.out.rowStride, count * p.rows, p.cols, thread);
    }
  });
}

}  // namespace smolder::kernels::gemm_plan
