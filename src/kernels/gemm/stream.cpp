// Few rows times a large row-major matrix, where memory sets the pace. The depth is cut into equal stretches,
// and each pass takes one row of `b` from every stretch, so the prefetcher meets a few unbroken streams.
#include "kernels/gemm/vectors.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kStreams = 4;

/// Adds to `Rows` rows of the target. The streams lie `stretch` apart along the depth.
template <int Rows>
[[gnu::noinline]] void addPass(float* out, int outStride, const float* a, int aStride, const float* b,
                               int bStride, int stretch, int cols) {
  F32 factors[Rows][kStreams];
  const float* streams[kStreams];
  SMOLDER_EACH(i, kStreams) {
    SMOLDER_EACH(row, Rows) factors[row][i] = splat(a[row * aStride + i * stretch]);
    streams[i] = b + i * stretch * bStride;
  }
  const auto step = [&] [[gnu::always_inline]] (int col, int count) {
    F32 weights[kStreams];
    SMOLDER_EACH(i, kStreams) weights[i] = load(streams[i] + col);
    F32 sums[Rows];
    SMOLDER_EACH(row, Rows) sums[row] = load(out + row * outStride + col);
    SMOLDER_EACH(row, Rows) {
      SMOLDER_EACH(i, kStreams) sums[row] = madd(factors[row][i], weights[i], sums[row]);
      storeFirst(out + row * outStride + col, sums[row], count);
    }
  };
  const int whole = cols & -4;
  if (whole < cols) step(whole, cols - whole);
  for (int col = 0; col < whole; col += 4) step(col, 4);
}

}  // namespace

void multiplyStreaming(const Target& out, const Matrix& a, const Matrix& b, int rows, int depth, int cols) {
  // The first pass brings in the bias, and takes what is left over from the stretches.
  const int stretch = (depth - 1) / kStreams;
  const int first = depth - stretch * kStreams;
  multiplyPanels(out, a.data, a.rowStride, {b.data, kPanelCols, b.rowStride}, rows, first, cols);
  for (int k = first; k < first + stretch; ++k) {
    for (int row = 0; row < rows; row += 2) {
      (row + 1 < rows ? addPass<2>
                      : addPass<1>)(static_cast<float*>(out.data) + row * out.rowStride, out.rowStride,
                                    static_cast<const float*>(a.data) + row * a.rowStride + k, a.rowStride,
                                    static_cast<const float*>(b.data) + k * b.rowStride, b.rowStride, stretch,
                                    cols);
    }
  }
}

}  // namespace smolder::kernels
