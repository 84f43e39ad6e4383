// A size here follows from a cache or from the kernels' tiles. A threshold between two methods is where their
// times cross, on a core with 128-bit multiply-adds.
#include "kernels/gemm/plan.h"

#include <algorithm>

#include "simd/simd.h"

namespace smolder::kernels::gemm_plan {

const int kMostStreamedRows = simd::kRelaxed ? 8 : 4;

namespace {

/// The smallest L1 data cache in common use.
constexpr int kL1Bytes = 32 << 10;
constexpr int kVectorLanes = 4;

/// The rows of `a` that a tile reads take a quarter of the L1 cache, and panels stream through the rest.
constexpr int kPanelDepthBytes = kL1Bytes / 4 / kTileRows;
/// A `b` of this size stays in the L1 cache as it lies.
constexpr int kSmallBytes = kL1Bytes / 2;

/// Dots keep two rows of `a` in the L1 cache, and any four columns of `b` that are converted.
constexpr int kDotRowBytes = kL1Bytes / 2;
constexpr int kStagedDotBytes = kL1Bytes / 2 / kDotCols;
constexpr int kFewRows = 2 * kTileRows;
/// Dots run some 6% slower than panels, and packing costs what three rows do: the two meet at 48 rows.
constexpr int kMostRowsForDots = 48;
/// Summing the lanes of a result costs what packing four elements does, so dots need that much depth a row.
constexpr int kDotDepthPerRow = 4;
constexpr int kLeastDotDepth = 4 * kVectorLanes;
/// From this depth on the sum of lanes is small beside the dot itself, however many rows there are.
constexpr int kAmpleDotDepth = 64 * kVectorLanes;
/// With fewer columns than a vector, panels idle their lanes. Dots win once a column fills 8 vectors.
constexpr int kLeastNarrowDepth = 8 * kVectorLanes;

/// A row of `b` of up to 8 cache lines is short. A block of such rows fills the L1 cache.
constexpr int kShortRowBytes = 512;
constexpr int kShortRowsDepth = kL1Bytes / kShortRowBytes;
/// Short rows with no gaps stream too, once they repay a pass's set-up and each stream is 32 KB long.
constexpr int kLeastStreamedCols = 16 * kVectorLanes;
constexpr int kLeastStreamedDepth = 512;
/// Long rows are read this many side by side, which prefetchers still follow, or twice that if converted.
constexpr int kRowsSideBySide = 8;
/// Converted rows take three quarters of the L1 cache.
constexpr int kConvertedCols = kL1Bytes * 3 / 4 / sizeof(float) / (2 * kRowsSideBySide);
/// A row of sums fits the L1 cache, and so do two rows of `a`.
constexpr int kSummedCols = kL1Bytes / sizeof(float);
constexpr int kStreamedDepth = kL1Bytes / 2 / sizeof(float);

/// The size of the fewest equal parts of `total` that are no larger than `most`.
int evenPart(int total, int most, int multiple) {
  return total <= most ? total : roundUp(ceilDiv(total, ceilDiv(total, most)), multiple);
}

/// How many rows or columns of this depth fit a block.
int fitting(const Product& p, int depth) {
  return std::max(kBlockBytes / kUnitCols / (itemSize(p.out.dtype) * depth), 1) * kUnitCols;
}

/// All rows at once, through the panel kernel.
Plan tiled(const Product& p, Staging staging, int depth, int cols) {
  return {.method = Method::Panels,
          .staging = staging,
          .blockRows = p.rows,
          .blockDepth = depth,
          .blockCols = cols};
}

Plan packed(const Product& p, Staging staging) {
  const int depth = panelDepthOf(p.depth, p.out.dtype);
  return tiled(p, staging, depth, fitting(p, depth));
}

/// Dots save the packing, which costs by the element of `b`, and pay a sum of lanes for each result.
bool suitsDots(const Product& p) {
  const int depthNeeded =
      std::max(kLeastDotDepth, kDotDepthPerRow * std::min(p.rows, kAmpleDotDepth / kDotDepthPerRow));
  const bool isDeep = p.b.rowStride == 1 && p.depth >= depthNeeded;
  const bool isShort =
      p.rows <= (itemSize(p.out.dtype) == 4 ? kMostRowsForDots : kFewRows) || p.cols < 2 * kPanelCols;
  const bool isNarrow = p.cols < kVectorLanes && p.rows > kTileRows && p.depth >= kLeastNarrowDepth;
  return isFloat(p.out.dtype) && ((isDeep && isShort) || isNarrow);
}

Plan byDots(const Product& p) {
  const int size = itemSize(p.out.dtype);
  const bool isReadable =
      p.b.dtype == p.out.dtype || (p.rows == 1 && p.b.dtype == DType::Bfloat16 && size == 4);
  const bool isInPlace = p.b.rowStride == 1 && isReadable;
  const int depth = evenPart(p.depth, (isInPlace ? kDotRowBytes : kStagedDotBytes) / size, kVectorLanes);
  const int rows = evenPart(p.rows, fitting(p, depth), 2);
  // Rows go in pairs. An odd one is a second pass, which should find the columns in the cache.
  const bool hasOddRow = rows > 1 && p.rows % 2 == 1;
  return {.method = Method::Dots,
          .staging = isInPlace ? Staging::None : Staging::Columns,
          .blockRows = rows,
          .blockDepth = depth,
          .blockCols = !isInPlace  ? kDotCols
                       : hasOddRow ? fitting(p, depth)
                                   : p.cols};
}

/// A few rows times a row-major `b`, where memory sets the pace and should be met in long runs.
Plan streamed(const Product& p) {
  const bool isSameType = p.b.dtype == p.out.dtype;
  const bool canStream = isSameType && p.out.dtype == DType::Float32;
  const bool isLongRun =
      canStream && p.b.rowStride == p.cols && p.cols >= kLeastStreamedCols && p.depth >= kLeastStreamedDepth;
  if (p.cols <= kShortRowBytes / itemSize(p.out.dtype) && !isLongRun)
    return tiled(p, isSameType ? Staging::None : Staging::Rows, kShortRowsDepth, p.cols);
  if (!isSameType) return tiled(p, Staging::Rows, 2 * kRowsSideBySide, kConvertedCols);
  if (!canStream) return tiled(p, Staging::None, kRowsSideBySide, kSummedCols);
  // To break the rows of `b` costs more than to keep the sums in the L2 cache.
  return {.method = Method::Streaming,
          .staging = Staging::None,
          .blockRows = p.rows,
          .blockDepth = kStreamedDepth,
          .blockCols = fitting(p, p.rows)};
}

}  // namespace

int panelDepthOf(int depth, DType dtype) {
  return evenPart(depth, kPanelDepthBytes / itemSize(dtype), kVectorLanes);
}

Plan planFor(const Product& p) {
  if (p.panels.data != nullptr) return packed(p, Staging::None);
  if (p.stored != nullptr) return packed(p, isHalf(p.b.dtype) ? Staging::WidenedPanels : Staging::None);
  if (suitsDots(p)) return byDots(p);
  if (p.b.colStride != 1) return packed(p, Staging::Panels);
  if (p.b.dtype == p.out.dtype && int64_t{p.depth} * p.cols * itemSize(p.out.dtype) <= kSmallBytes)
    return tiled(p, Staging::None, p.depth, p.cols);
  return p.rows > kMostStreamedRows ? packed(p, Staging::Panels) : streamed(p);
}

}  // namespace smolder::kernels::gemm_plan
