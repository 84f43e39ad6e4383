#include "kernels/quant/product.h"

#include <algorithm>
#include <numeric>

#include "kernels/loop_nest.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels::quant {
namespace {

/// The tiles that stay in the cache while the panels pass by.
constexpr uint32_t kBlockBytes = 256 << 10;
constexpr uint32_t kPanelBlockBytes = 128 << 10;
constexpr int kFewestTiles = 8;
/// Transposing reads this many cells in a row, which are then whole cache lines.
constexpr int kPanelsTransposed = 8;
/// From here on it pays to split the codes once for all tiles.
constexpr int kRowsToWiden = 12;
/// Wide tall tiles always need that. Up to here, it costs less to split the codes anew for each pair of rows.
constexpr int kRowsInPairs = 7;
/// An epilogue pays for each row of a block, so the rows are no shorter than this.
constexpr int kLeastEpiloguePanels = 16;
constexpr int kPanelRowBytes = kCellSide * sizeof(float);

int blockWithin(int blockSize, int depth) { return blockSize < depth ? blockSize : 0; }

/// The longest segment up to `most` that no block of `blockSize`, if that is not 0, ends within.
int segmentFor(int blockSize, int most) {
  while (blockSize % most != 0) most -= kDepthStep;
  return most;
}

Rows blockOf(const Rounding& rounding, const Rows& rows, int first, int most) {
  const RowScales& given = rows.scales;
  return {advance(rows.data, first * rows.stride, rounding.hasCodes ? 1 : sizeof(float)),
          rows.stride,
          std::min(most, rows.count - first),
          {given.data != nullptr ? given.data + first * given.rowStride : nullptr, given.rowStride,
           given.blockSize}};
}

Output blockOf(const Output& out, int first) { return {out.data + first * out.stride, out.stride, out.bias}; }

}  // namespace

bool takesBytes(const Scheme& scheme) { return scheme.bits == 4 ? hasByteDot() : exactSignFlip() >= 0; }

IntegerProduct::IntegerProduct(const Weights& weights, const RowKind& kind) : weights_(weights) {
  const Scheme& scheme = weights.packed.scheme;
  const int depth = weights.depth;
  // Nibbles are within the 7 bits that every CPU agrees on.
  const int flip = scheme.bits == 4 && hasByteDot() ? 0 : exactSignFlip();
  const bool isWide = flip < 0 || kind.isWide;
  flip_ = isWide ? 0 : flip;
  const int blockSize = blockWithin(scheme.blockSize, depth);
  const int segment = segmentFor(std::gcd(blockSize, blockWithin(kind.blockSize, depth)),
                                 isWide || kind.hasScales ? kLongestSegment : kUsualSegment);
  rounding_ = {depth,
               segment,
               isWide,
               isWide && scheme.bits == 4 && !weights.isTransposed,
               (scheme.coding == Coding::Offset ? 0 : scheme.bias()) - flip_,
               kind.hasCodes,
               kind.codeOffset,
               kind.weightSizes};
  segmentsPerGroup_ = blockSize == 0 && scheme.coding == Coding::Offset ? depth : blockSize / segment;
  blockRows_ =
      kTileSlots * std::max(static_cast<int>(kBlockBytes / rounding_.usualTileBytes()), kFewestTiles);
}

IntegerProduct::Tiling IntegerProduct::tilingOf(int rows) const {
  const int height = rounding_.isWide && rows <= kRowsInPairs ? 2 : kTileSlots;
  return {height, rows % height == kTileSlots - 1 ? rows : rows / height * height};
}

/// For one panel of shorts, and any transposed panels of bytes.
uint64_t IntegerProduct::panelScratchBytes() const {
  return uint64_t{kCellSide} * rounding_.paddedDepth() *
         (2 + (weights_.isTransposed ? kPanelsTransposed : 0));
}

/// For up to `rows` rows. The few that go in pairs need more tiles.
uint64_t IntegerProduct::tileScratchBytes(int rows) const {
  return rounding_.tileBytes() *
         std::max(ceilDiv(rows, kTileSlots), ceilDiv(std::min(rows, kRowsInPairs), 2));
}

void IntegerProduct::round(const Rows& rows, char* tiles) const {
  const int height = tilingOf(rows.count).height;
  parallelFor(ceilDiv(rows.count, height), int64_t{2} * rounding_.depth,
              [&](int begin, int end, int /*thread*/) {
                for (int tile = begin; tile < end; ++tile) {
                  roundTile(rounding_, blockOf(rounding_, rows, tile * height, height),
                            reinterpret_cast<int32_t*>(tiles + tile * rounding_.tileBytes()));
                }
              });
}

void IntegerProduct::multiplyPanels(int begin, int end, const char* tiles, int rowCount, const Output& out,
                                    char* scratch) const {
  const Packed& packed = weights_.packed;
  const Scheme& scheme = packed.scheme;
  const bool isTransposed = weights_.isTransposed;
  const CodeWidth width = scheme.bits == 4 && !isTransposed ? CodeWidth::Nibbles : CodeWidth::Bytes;
  const auto [height, tall] = tilingOf(rowCount);
  const bool widens =
      rounding_.isWide ? height == kTileSlots : width == CodeWidth::Nibbles && tall >= kRowsToWiden;
  const uint32_t panelBytes = isTransposed ? kCellSide * rounding_.paddedDepth() : scheme.panelBytes();
  auto* widened = reinterpret_cast<uint8_t*>(scratch);
  uint8_t* transposed = widened + 2 * kCellSide * rounding_.paddedDepth();
  Strip strip{.rounding = &rounding_,
              .coding = scheme.coding,
              .flip = flip_,
              .segmentsPerGroup = segmentsPerGroup_,
              .panelBytes = panelBytes,
              .groupStride = scheme.tableIndex(kCellSide, 0),
              .toShifts = scheme.tableSize(),
              .outStride = out.stride};
  // A block of panels serves all tiles while it is in the cache.
  const bool transposes = isTransposed && rowCount > 1;
  const int step = tall > 0 && widens   ? 1
                   : transposes         ? kPanelsTransposed
                   : rowCount <= height ? end - begin
                                        : std::max<int>(kPanelBlockBytes / panelBytes, 1);
  for (int panel = begin; panel < end; panel += step) {
    const int col = panel * kCellSide;
    const int stored = weights_.firstLine / kCellSide + panel;
    const int slot = (panel - begin) % kPanelsTransposed;
    if (transposes && slot == 0)
      transposePanels(transposed, panelBytes, std::min(kPanelsTransposed, end - panel), packed, panel);
    const uint8_t* codes = isTransposed ? transposed + slot * panelBytes : packed.codes + stored * panelBytes;
    strip.scales = packed.scales + stored * strip.groupStride;
    strip.cols = std::min(weights_.cols - col, std::min(step, end - panel) * kCellSide);
    strip.bias = out.bias != nullptr ? out.bias + col : nullptr;
    const auto multiplyRows = [&](int first, int count, const uint8_t* from, CodeWidth as, int tileHeight) {
      strip.codes = from;
      strip.tiles = reinterpret_cast<const int32_t*>(tiles + first / height * rounding_.tileBytes());
      strip.rows = count;
      strip.out = out.data + first * out.stride + col;
      if (isTransposed && !transposes) return multiplyTransposedRow(strip, packed, panel);
      multiplyStrip(strip, as, tileHeight);
    };
    if (tall > 0 && widens) {
      widenPanel(widened, codes, ceilDiv(weights_.depth, kCellSide), width, rounding_.isWide);
      multiplyRows(0, tall, widened, rounding_.isWide ? CodeWidth::Shorts : CodeWidth::Bytes, kTileSlots);
    } else if (tall > 0) {
      multiplyRows(0, tall, codes, width, height);
    }
    if (tall < rowCount) multiplyRows(tall, rowCount - tall, codes, width, rowCount - tall);
  }
}

void IntegerProduct::multiplyIn(char* scratch, const Rows& rows, const Output& out) const {
  char* tiles = scratch + panelScratchBytes();
  for (int first = 0; first < rows.count; first += blockRows_) {
    const Rows block = blockOf(rounding_, rows, first, blockRows_);
    round(block, tiles);
    multiplyPanels(0, ceilDiv(weights_.cols, kCellSide), tiles, block.count, blockOf(out, first), scratch);
  }
}

void IntegerProduct::multiply(const Rows& rows, const Output& out, const Epilogue* epilogue) const {
  const int depth = weights_.depth;
  const uint64_t perThread = panelScratchBytes();

  const Scratch<char> scratch(perThread * threadCount() + tileScratchBytes(std::min(rows.count, blockRows_)));
  char* tiles = scratch.data() + perThread * threadCount();
  for (int first = 0; first < rows.count; first += blockRows_) {
    const Rows block = blockOf(rounding_, rows, first, blockRows_);
    round(block, tiles);
    const int64_t cycles = (int64_t{block.count} + 2) * depth / 2;
    parallelFor(ceilDiv(weights_.cols, kCellSide), cycles, [&](int begin, int end, int thread) {
      const Output to = blockOf(out, first);
      const int step = epilogue != nullptr
                           ? std::max(kEpilogueBytes / kPanelRowBytes / block.count, kLeastEpiloguePanels)
                           : end - begin;
      for (int panel = begin; panel < end; panel += step) {
        const int last = std::min(panel + step, end);
        multiplyPanels(panel, last, tiles, block.count, to, scratch.data() + perThread * thread);
        const int cols = std::min(last * kCellSide, weights_.cols) - panel * kCellSide;
        if (epilogue != nullptr)
          epilogue->finish(to.data + panel * kCellSide, to.stride, block.count, cols, thread);
      }
    });
  }
}

}  // namespace smolder::kernels::quant
