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
constexpr int streamsFor(int rows) { return rows == 1 ? 3 : kTileRows / rows; }
constexpr int kMostStreams = streamsFor(1);
constexpr int kMostSums = 8;
/// With more rows, the tiles of `multiplyPanels` are quicker, even if a block has to be widened first.
constexpr int kMostRows = 2;
constexpr int kMostRowsForHalves = 16;

/// float16 comes out `kFloat16Rebias` times too small. It is cheaper to scale the other factor.
template <DType Stored>
SMOLDER_INLINE void readPanelRow(F32* to, const char* from) {
  if constexpr (Stored == DType::Float32) {
    SMOLDER_EACH(v, 2) to[v] = load(reinterpret_cast<const float*>(from) + 4 * v);
  } else {
    spreadHalves<Stored == DType::Bfloat16>(load(reinterpret_cast<const int16_t*>(from)), to[0], to[1]);
  }
}

/// Adds to `totals`, which has each stream's rows, and each row's two vectors.
template <DType Stored, int Rows>
void addStretch(F32* totals, const float* const* starts, const char* const* panels, int depth) {
  constexpr int kStreams = streamsFor(Rows);
  constexpr int kRowBytes = Stored == DType::Float32 ? kPanelBytes : kPanelBytes / 2;
  F32 sums[kStreams * Rows * 2] = {};
  const char* b[kStreams];
  SMOLDER_EACH(i, kStreams) b[i] = panels[i];
  const float* a[Rows];
  SMOLDER_EACH(row, Rows) a[row] = starts[row];
  for (const float* end = a[0] + depth; a[0] != end;) {
    F32 factors[Rows];
    SMOLDER_EACH(row, Rows) factors[row] = splat(*a[row]++);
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

using Adder = decltype(&addStretch<DType::Float32, 1>);

/// By half the number of rows.
template <DType Stored>
constexpr Adder kHalfAdders[] = {addStretch<Stored, 1>, addStretch<Stored, 2>, addStretch<Stored, kTileRows>};
constexpr Adder kFloatAdders[] = {addStretch<DType::Float32, 1>, addStretch<DType::Float32, 2>};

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

/// Adds a block of the depth, for `height` rows from `top` on and the panels `first`, `first + gap` and so
/// on. Past the last row, that row is done again.
[[clang::minsize]] void multiplyTile(const Product& p, int k, int depth, int top, int height, int first,
                                     int gap) {
  const auto rowOf = [&](int i) { return std::min(top + i, p.rows - 1); };
  const DType dtype = p.b.dtype;
  const auto* adders = dtype == DType::Float32   ? kFloatAdders
                       : dtype == DType::Float16 ? kHalfAdders<DType::Float16>
                                                 : kHalfAdders<DType::Bfloat16>;
  const int streams = streamsFor(height);
  const char* panels[kMostStreams];
  F32 totals[kMostSums];
  Target out = p.out;
  out.accumulates |= k > 0;
  for (int i = 0, sum = 0; i < streams; ++i) {
    const int col = std::min(first + i * gap, (p.cols - 1) / kPanelCols) * kPanelCols;
    panels[i] = static_cast<const char*>(gemm_plan::storedPanels(p, k, depth, col).data);
    const Addend<float> addend(out, col);
    for (int v = 0; v < 2 * height; ++v)
      totals[sum++] = load(addend.data + rowOf(v / 2) * addend.rowStride + v % 2 * 4);
  }
  const float* starts[kTileRows];
  for (int i = 0; i < height; ++i)
    starts[i] = static_cast<const float*>(p.a.data) + rowOf(i) * p.a.rowStride + k;
  adders[height / 2](totals, starts, panels, depth);
  for (int i = 0, sum = 0; i < streams; ++i) {
    for (int v = 0; v < 2 * height; ++v, ++sum) {
      const int col = (first + i * gap) * kPanelCols + v % 2 * 4;
      if (col < p.cols)
        storeFirst(static_cast<float*>(out.data) + rowOf(v / 2) * out.rowStride + col, totals[sum],
                   p.cols - col);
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
  const int step = storedDepth(p.depth);
  // Pairs suit a count that tiles of four would pad by two rows or more.
  const int height = p.rows <= 2 ? p.rows : (p.rows - 1) % kTileRows < 2 ? 2 : kTileRows;
  const int gap = ceilDiv(p.cols, kPanelCols * streamsFor(height));
  const int tiles = gemm_plan::kBlockBytes / (step * kPanelCols * itemSize(p.b.dtype) * streamsFor(height));
  parallelFor(gap, int64_t{p.rows + 2} * p.depth * 2, [&](int begin, int end, int) {
    for (int k = 0; k < p.depth; k += step) {
      // The first rows run on through a block, since to turn back at each panel would stop the prefetcher.
      for (int block = begin; block < end; block += tiles) {
        for (int top = 0; top < p.rows; top += height) {
          for (int first = block; first < std::min(block + tiles, end); ++first)
            multiplyTile(p, k, std::min(step, p.depth - k), top, height, first, gap);
        }
      }
    }
  });
  return true;
}

}  // namespace smolder::kernels
