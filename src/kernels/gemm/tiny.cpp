// Batches of products so small that setting each up would cost more than its arithmetic.
#include <algorithm>

#include "kernels/gemm/plan.h"
#include "kernels/gemm/vectors.h"
#include "runtime/parallel.h"

namespace smolder::kernels::gemm_plan {
namespace {

using namespace simd;

constexpr int kMostTinyDepth = 16;

/// A row of `b` is one vector. Two rows of the result go together, and past the last, that one is done again.
template <bool IsRowMajor>
void multiplyRun(const Product& p, float* out, const float* a, const float* b, int count, int aStep,
                 int bStep) {
  const int rows = p.rows;
  const int depth = p.depth;
  const int cols = p.cols;
  const int bStride = p.b.rowStride;
  const int outStride = p.out.rowStride;
  const auto columnAt = [&](int col) { return std::min(col, cols - 1) * p.b.colStride; };
  const int columns[] = {columnAt(1), columnAt(2), columnAt(3)};
  const F32 bias = p.out.bias != nullptr ? load(static_cast<const float*>(p.out.bias)) : F32{};
  for (; count > 0; --count, a += aStep, b += bStep, out += rows * outStride) {
    for (int row = 0; row < rows; row += 2) {
      const int next = std::min(row + 1, rows - 1);
      const float* upper = a + row * p.a.rowStride;
      const float* lower = a + next * p.a.rowStride;
      F32 sums[2] = {};
      const float* from = b;
      for (int k = 0; k < depth; ++k, from += bStride) {
        const F32 weights =
            IsRowMajor ? load(from) : F32{from[0], from[columns[0]], from[columns[1]], from[columns[2]]};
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
  return p.out.dtype == DType::Float32 && p.b.dtype == DType::Float32 && !p.out.accumulates &&
         p.cols <= kLanes<float> && p.rows <= 2 * kTileRows && p.depth <= kMostTinyDepth;
}

void multiplyTiny(const Product& p, const Batch& batch) {
  const int last = batch.shape.size() - 1;
  const int most = kEpilogueBytes / 4 / p.rows / p.cols;
  parallelFor(elementCount(batch.shape), p.rows * (p.depth + 4), [&](int begin, int end, int thread) {
    for (int count = 0; begin < end; begin += count) {
      count = std::min({batch.shape[last] - begin % batch.shape[last], end - begin, most});
      float* out = static_cast<float*>(p.out.data) + begin * p.rows * p.out.rowStride;
      (p.b.colStride == 1 || p.cols == 1
           ? multiplyRun<true>
           : multiplyRun<false>)(p, out,
                                 static_cast<const float*>(p.a.data) +
                                     offsetAt(begin, batch.shape, batch.aStrides),
                                 static_cast<const float*>(p.b.data) +
                                     offsetAt(begin, batch.shape, batch.bStrides),
                                 count, batch.aStrides[last], batch.bStrides[last]);
      if (p.epilogue != nullptr) p.epilogue->finish(out, p.out.rowStride, count * p.rows, p.cols, thread);
    }
  });
}

}  // namespace smolder::kernels::gemm_plan
