#include "kernels/conv/winograd.h"

#include "kernels/conv/winograd_lines.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

using namespace simd;
using namespace winograd;

/// Transformed inputs in a block of tiles.
constexpr int kBlockFloats = 48 << 10;

/// Transforms a tile along the height, if the filter has one, and then along the width. `spare` has room for
/// 36 cells.
template <class Line>
void transformTile(Grid to, Grid from, int count, bool hasHeight, float* spare) {
  if (hasHeight) {
    const bool isDense = from.colStride == count;
    const int cell = isDense ? count : roundUp(count, 4);
    const Grid middle{spare, kPoints * cell + 4, cell};
    transformRows<Line>({spare, cell, middle.rowStride}, {from.data, from.colStride, from.rowStride},
                        isDense ? 1 : Line::kIn, isDense ? Line::kIn * count : count);
    from = middle;
  }
  transformRows<Line>(to, from, hasHeight ? Line::kOut : 1, count);
}

uint64_t spareBytes(int count) { return uint64_t{sizeof(float)} * kPoints * kPoints * (count + 8); }

void transformInputs(const Tiles& tiles, float* to, int first, int count, float* spare) {
  const int channels = tiles.conv.inChannels;
  for (int piece = 0; piece < tiles.pieces; ++piece) {
    const int offset = tiles.offsetOf(piece);
    for (int i = 0; i < count; ++i) {
      Grid from = tiles.placeOf(first + i, false).cells;
      from.data += offset;
      transformTile<Inputs>(
          {to + i * tiles.strideFor(tiles.cell) + piece * channels, kPoints * tiles.cell, tiles.cell}, from,
          channels, tiles.hasHeight, spare);
    }
  }
}

/// Copies exactly `count` floats of each cell, and tells whether all are finite.
[[gnu::noinline]] bool copyCells(Grid to, Grid from, int rows, int cols, int count) {
  F32 witness{};
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const float* source = from.data + row * from.rowStride + col * from.colStride;
      float* target = to.data + row * to.rowStride + col * to.colStride;
      for (int next = 0; next < count; next += 4) {
        const int i = std::min(next, count - 4);
        const F32 value = load(source + i);
        witness = as<F32>(as<U32>(witness) | as<U32>(value - value));
        store(target + i, value);
      }
    }
  }
  return !any(witness != witness);
}

/// Blocks of channels are never narrower than a vector: the last one starts earlier instead, which can make
/// it wider than the rest.
constexpr int kBlockExcess = 4;

Span channelBlock(int index, int width, int channels, int unit) {
  const int begin = index * width;
  const int end = std::min(begin + width, channels);
  return {end - begin < 4 ? begin - unit : begin, end};
}

}  // namespace

SMOLDER_SETUP void transformWeights(const Convolution& conv, float* to, const float* panels) {
  constexpr int kChunk = 128;
  const Tiles tiles(conv);
  const int tapSize = conv.inChannels * kPanelCols;
  const int cell = tiles.depth * kPanelCols;
  const int panelCount = ceilDiv(conv.outChannels, kPanelCols);
  const int pointSize = cell * panelCount;
  const uint64_t pieceBytes = uint64_t{sizeof(float)} * kTaps * kTaps * cell;
  const ThreadScratch room(pieceBytes + spareBytes(kChunk));
  parallelFor(panelCount, int64_t{cell} * tiles.points, [&](int begin, int end, int thread) {
    auto* pieces = room.of<float>(thread);
    if (room.relabel(thread, 0)) __builtin_memset(pieces, 0, pieceBytes);
    for (int panel = begin; panel < end; ++panel) {
      for (int tap = 0, taps = conv.window.product(&Axis::kernel); tap < taps; ++tap) {
        __builtin_memcpy(pieces + tiles.offsetOfTap(tap, kTaps * tiles.depth, tiles.depth) * kPanelCols,
                         panels + (panel * taps + tap) * tapSize, tapSize * sizeof(float));
      }
      for (int i = 0; i < cell; i += kChunk) {
        transformTile<Taps>({to + panel * cell + i, kPoints * pointSize, pointSize},
                            {pieces + i, kTaps * cell, cell}, std::min(kChunk, cell - i), tiles.hasHeight,
                            pieces + kTaps * kTaps * cell);
      }
    }
  });
}

SMOLDER_SETUP bool convolveByWinograd(const Convolution& conv, const float* weights, const float* bias) {
  const Tiles tiles(conv);
  const int depth = tiles.depth;
  const int inCell = tiles.cell;
  const int inStride = tiles.strideFor(inCell);
  const int mostTiles = std::clamp(kBlockFloats / inStride, 20, 32);
  // Threads split the tiles if there are enough, and else the columns, which makes each transform the inputs.
  const int blockCols =
      evenBlock(conv.outChannels, 64, kPanelCols, tiles.count > mostTiles ? threadCount() : 1);
  const int colBlocks = ceilDiv(conv.outChannels, blockCols);
  const int blockTiles = evenBlock(tiles.count, mostTiles, kTileRows, colBlocks);
  const int pointSize = depth * roundUp(conv.outChannels, kPanelCols);
  const ThreadScratch inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadScratch products(sizeof(float) * blockTiles * tiles.strideFor(blockCols + kBlockExcess));
  const ThreadScratch spare(spareBytes(std::max(depth, blockCols + kBlockExcess)));
  // Every output takes this point with a factor of 1, so the bias goes there.
  const int biasPoint = tiles.hasHeight ? kPoints + 1 : 1;
  bool isFinite = true;
  const int64_t cycles = int64_t{blockTiles} * tiles.points * (depth + 8) * blockCols / 8;
  parallelFor(ceilDiv(tiles.count, blockTiles) * colBlocks, cycles, [&](int begin, int end, int thread) {
    auto* in = inputs.of<float>(thread);
    auto* sums = products.of<float>(thread);
    for (int task = begin; task < end; ++task) {
      const int first = task / colBlocks * blockTiles;
      const int count = std::min(blockTiles, tiles.count - first);
      if (inputs.relabel(thread, first)) transformInputs(tiles, in, first, count, spare.of<float>(thread));
      const Span cols = channelBlock(task % colBlocks, blockCols, conv.outChannels, kPanelCols);
      const int cell = roundUp(cols.size(), 4);
      const int stride = tiles.strideFor(cell);
      for (int point = 0; point < tiles.points; ++point) {
        multiplyPanels(
            {sums + point * cell, stride, bias && point == biasPoint ? bias + cols.begin : nullptr},
            in + point * inCell, inStride,
            {weights + point * pointSize + cols.begin * depth, depth * kPanelCols}, count, depth, cell);
      }
      for (int i = 0; i < count; ++i) {
        const Grid tile{sums + i * stride, kPoints * cell, cell};
        transformTile<Outputs>(tile, tile, cell, tiles.hasHeight, spare.of<float>(thread));
        Tiles::Place place = tiles.placeOf(first + i, true);
        place.cells.data += cols.begin;
        if (!copyCells(place.cells, tile, place.rows, place.cols, cols.size())) isFinite = false;
      }
    }
  });
  return isFinite;
}

SMOLDER_SETUP bool weightGradientByWinograd(const Convolution& conv, float* gradient) {
  if (conv.inChannels < 4) return false;
  const Tiles tiles(conv);
  const int inCell = tiles.cell;
  const int inStride = tiles.strideFor(inCell);
  const int blockTiles = std::clamp(kBlockFloats / inStride, 32, 48);
  const int parts = gradientParts(conv);
  const int blockFilters = evenBlock(conv.outChannels, 64, kTileRows, parts);
  const int filterBlocks = ceilDiv(conv.outChannels, blockFilters);
  const ThreadScratch inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadScratch cotangents(sizeof(float) * blockTiles * tiles.strideFor(blockFilters + kBlockExcess));
  const ThreadScratch totals(uint64_t{sizeof(float)} * (blockFilters + kBlockExcess) * inStride);
  const ThreadScratch spares(spareBytes(std::max(inCell, 2 * (blockFilters + kBlockExcess))));
  bool isFinite = true;
  const int64_t cycles = int64_t{tiles.count} / parts * inStride * blockFilters / 8;
  parallelFor(parts * filterBlocks, cycles, [&](int begin, int end, int thread) {
    auto* in = inputs.of<float>(thread);
    auto* g = cotangents.of<float>(thread);
    auto* sums = totals.of<float>(thread);
    auto* spare = spares.of<float>(thread);
    for (int task = begin; task < end; ++task) {
      const Span filters = channelBlock(task % filterBlocks, blockFilters, conv.outChannels, kTileRows);
      const Span mine = partOf(tiles.count, task / filterBlocks, parts);
      const int cell = roundUp(filters.size(), 4);
      const int stride = tiles.strideFor(cell);
      for (int first = mine.begin; first < mine.end; first += blockTiles) {
        const int count = std::min(blockTiles, mine.end - first);
        transformInputs(tiles, in, first, count, spare);
        for (int i = 0; i < count; ++i) {
          const Grid tile{g + i * stride, kPoints * cell, cell};
          Tiles::Place place = tiles.placeOf(first + i, true);
          place.cells.data += filters.begin;
          if (place.rows < tiles.sides[1].outputs || place.cols < kOutputs) {
            __builtin_memset(tile.data, 0, stride * sizeof(float));
            copyCells(tile, place.cells, place.rows, place.cols, filters.size());
            place.cells = tile;
          }
          transformTile<Cotangents>(tile, place.cells, filters.size(), tiles.hasHeight, spare);
        }
        for (int point = 0; point < tiles.points; ++point) {
          packRows(spare, {g + point * cell, 1, stride}, filters.size(), count);
          multiplyPanels({sums + point * inCell, inStride, nullptr, first > mine.begin}, spare, count,
                         {in + point * inCell, kPanelCols, inStride}, filters.size(), count,
                         roundUp(tiles.depth, 4));
        }
      }
      for (int i = 0; i < filters.size(); ++i) {
        const Grid tile{sums + i * inStride, kPoints * inCell, inCell};
        transformTile<TapGradients>(tile, tile, inCell, tiles.hasHeight, spare);
        float* taps =
            gradient + (task / filterBlocks * conv.outChannels + filters.begin + i) * conv.rowLength();
        for (int tap = 0; tap < conv.window.product(&Axis::kernel); ++tap) {
          const Grid from{tile.data + tiles.offsetOfTap(tap, tile.rowStride, tile.colStride), 0, 0};
          if (!copyCells({taps + tap * conv.inChannels, 0, 0}, from, 1, 1, conv.inChannels)) isFinite = false;
        }
      }
    }
  });
  return isFinite;
}

}  // namespace smolder::kernels
