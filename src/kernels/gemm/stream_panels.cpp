// A few rows times a large matrix that lies in panels, where memory sets the pace. A tile takes its panels
// from places far apart, so the prefetcher meets a few unbroken streams. Sums go as in `multiplyPanels`.
#include <algorithm>

#include "kernels/gemm/plan.h"
#include "kernels/gemm/vectors.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// As many as leave the sums in registers.
constexpr int streamsFor(int rows) { return rows == 1 ? 3 : 2; }
constexpr int kMostStreams = streamsFor(1);
constexpr int kMostSums = 8;
/// With more rows, it is quicker to fetch a block, or to widen it, and then to multiply.
constexpr int kMostRows = 8;
constexpr int kMostRowsForHalves = 16;

/// float16 comes out `kFloat16Rebias` times too small. It is cheaper to scale the other factor.
template <DType Stored>
SMOLDER_INLINE void readPanelRow(F32* to, const char* from) {
  if constexpr (Stored == DType::Float32) {
    SMOLDER_EACH(v, 2) to[v] = load(reinterpret_cast<const float*>(from) + 4 * v);
  } else {
    const I16 halves = load(reinterpret_cast<const int16_t*>(from));
    const bool isFloat16 = Stored == DType::Float16;
    const I16 high = isFloat16 ? halves >> 3 & everyHalf(static_cast<int16_t>(0x8fff)) : halves;
    const I16 low = isFloat16 ? halves << 13 : everyHalf(0);
    to[0] = as<F32>(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(low, high));
    to[1] = as<F32>(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(low, high));
  }
}

/// Adds to `totals`, which has each stream's rows, and each row's two vectors.
template <DType Stored, int Rows>
void addStretch(F32* totals, const float* a, int aStride, const char* const* panels, int first, int depth) {
  constexpr int kStreams = streamsFor(Rows);
  constexpr int kRowBytes = Stored == DType::Float32 ? kPanelBytes : kPanelBytes / 2;
  F32 sums[kStreams * Rows * 2] = {};
  const char* b[kStreams];
  SMOLDER_EACH(i, kStreams) b[i] = panels[i] + first * kRowBytes;
  for (const float *x = a + first, *end = x + depth; x != end; ++x) {
    F32 factors[Rows];
    SMOLDER_EACH(row, Rows) factors[row] = splat(x[row * aStride]);
    SMOLDER_EACH(i, kStreams) {
      F32 weights[2];
      readPanelRow<Stored>(weights, b[i]);
      b[i] += kRowBytes;
      SMOLDER_EACH(j, 2 * Rows)
      sums[i * 2 * Rows + j] = madd(factors[j / 2], weights[j % 2], sums[i * 2 * Rows + j]);
    }
  }
  SMOLDER_EACH(j, kStreams * Rows * 2) totals[j] += sums[j];
}

template <DType Stored>
constexpr decltype(&addStretch<Stored, 1>) kAdders[] = {addStretch<Stored, 1>, addStretch<Stored, 2>};

/// Writes dense rows, and gives whether all is finite.
bool rebias(float* to, const Product& p) {
  I32 isOutside = {};
  for (int row = 0; row < p.rows; ++row, to += p.depth) {
    for (int next = 0; next < p.depth; next += 4) {
      const int k = std::min(next, p.depth - 4);
      const F32 scaled = load(static_cast<const float*>(p.a.from(row, k).data)) * kFloat16Rebias;
      isOutside |= scaled - scaled != 0;
      store(to + k, scaled);
    }
  }
  return !any(isOutside);
}

/// The rows from `top` on, times the panels `first`, `first + gap` and so on.
[[clang::minsize]] void multiplyTile(const Product& p, int stretch, int top, int height, int first, int gap) {
  const DType dtype = p.b.dtype;
  const auto* adders = dtype == DType::Float32   ? kAdders<DType::Float32>
                       : dtype == DType::Float16 ? kAdders<DType::Float16>
                                                 : kAdders<DType::Bfloat16>;
  const int streams = streamsFor(height);
  const char* panels[kMostStreams];
  F32 totals[kMostSums];
  for (int i = 0, sum = 0; i < streams; ++i) {
    const int panel = std::min(first + i * gap, (p.cols - 1) / kPanelCols);
    panels[i] = static_cast<const char*>(p.panels.data) + panel * p.panels.panelStride * itemSize(dtype);
    const float* bias = Addend<float>(p.out, panel * kPanelCols).data;
    for (int v = 0; v < 2 * height; ++v) totals[sum++] = load(bias + v % 2 * 4);
  }
  const float* a = static_cast<const float*>(p.a.data) + top * p.a.rowStride;
  for (int k = 0; k < p.depth; k += stretch)
    adders[height - 1](totals, a, p.a.rowStride, panels, k, std::min(stretch, p.depth - k));
  for (int i = 0, sum = 0; i < streams; ++i) {
    for (int v = 0; v < 2 * height; ++v, ++sum) {
      const int col = (first + i * gap) * kPanelCols + v % 2 * 4;
      float* row = static_cast<float*>(p.out.data) + (top + v / 2) * p.out.rowStride;
      if (col < p.cols) storeFirst(row + col, totals[sum], p.cols - col);
    }
  }
}

}  // namespace

[[clang::minsize]] bool streamPanels(const Product& product) {
  Product p = product;
  if (p.rows == 0 || p.rows > (isHalf(p.b.dtype) ? kMostRowsForHalves : kMostRows)) return false;
  const bool isFloat16 = p.b.dtype == DType::Float16;
  const Scratch<float> scaled(isFloat16 ? uint64_t{1} * p.rows * p.depth : 0);
  if (isFloat16 && !rebias(scaled.data(), p)) return false;
  if (isFloat16) p.a = {scaled.data(), p.depth, 1};
  const int stretch = gemm_plan::planFor(p).blockDepth;
  const int height = std::min(p.rows, 2);
  const int gap = ceilDiv(p.cols, kPanelCols * streamsFor(height));
  parallelFor(gap, int64_t{p.rows + 2} * p.depth * 2, [&](int begin, int end, int) {
    for (int first = begin; first < end; ++first) {
      // After an odd number of rows, the last pair overlaps the one before.
      for (int top = 0; top < p.rows; top += height)
        multiplyTile(p, stretch, std::min(top, p.rows - height), height, first, gap);
    }
  });
  return true;
}

}  // namespace smolder::kernels
