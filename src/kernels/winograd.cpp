#include "kernels/winograd.h"

#include "kernels/thread_room.h"
#include "kernels/winograd_lines.h"

namespace smolder::kernels {
namespace {

using namespace simd;
using namespace winograd;

constexpr int kSide = 6;
/// Transformed inputs in a block of tiles.
constexpr int kBlockFloats = 48 << 10;

bool isSquare(const Convolution& conv) { return conv.window.axes[1].kernel == 3; }

/// Transforms a tile along the height, if the filter has one, and then along the width. `spare` has room for
/// 36 cells.
template <class Line>
void transformTile(Grid to, Grid from, int count, bool hasHeight, float* spare) {
  if (hasHeight) {
    const bool isDense = from.colStride == count;
    const int cell = isDense ? count : roundUp(count, 4);
    const Grid middle{spare, kSide * cell + 4, cell};
    transformRows<Line>({spare, cell, middle.rowStride}, {from.data, from.colStride, from.rowStride},
                        isDense ? 1 : Line::kIn, isDense ? Line::kIn * count : count);
    from = middle;
  }
  transformRows<Line>(to, from, hasHeight ? Line::kOut : 1, count);
}

uint64_t spareBytes(int count) { return uint64_t{sizeof(float)} * kSide * kSide * (count + 8); }

/// The tiles of a convolution, numbered across the batch.
struct Tiles {
  explicit Tiles(const Convolution& conv)
      : conv(conv),
        height(isSquare(conv) ? kWinogradTile : 1),
        points(winogradPoints(conv)),
        across(ceilDiv(conv.window.axes[2].output, kWinogradTile)),
        down(ceilDiv(conv.window.axes[1].output, height)),
        count(conv.batch * down * across) {}

  /// Where a tile lies in the input or the output, and how many of its outputs exist.
  struct Place {
    Grid cells;
    int rows;
    int cols;
  };
  [[gnu::noinline]] Place placeOf(int tile, bool isOutput) const {
    const auto& [depth, tall, wide] = conv.window.axes;
    const int row = tile / across % down * height;
    const int col = tile % across * kWinogradTile;
    const int pitch = isOutput ? conv.outPitch : conv.inPitch;
    const int rowStride = (isOutput ? wide.output : wide.input) * pitch;
    const int line = tile / across / down * (isOutput ? tall.output : tall.input) + row;
    auto* image = static_cast<float*>(isOutput ? conv.out : const_cast<void*>(conv.in));
    return {{image + line * rowStride + col * pitch, rowStride, pitch},
            std::min(height, tall.output - row),
            std::min(kWinogradTile, wide.output - col)};
  }

  /// Room for the points of a tile. The extra keeps tiles from falling on the same cache sets.
  int strideFor(int cell) const { return points * cell + 16; }

  void transformInputs(float* to, int cell, int first, int tiles, float* spare) const {
    for (int i = 0; i < tiles; ++i) {
      transformTile<Inputs>({to + i * strideFor(cell), kSide * cell, cell}, placeOf(first + i, false).cells,
                            conv.inChannels, height > 1, spare);
    }
  }

  const Convolution& conv;
  int height;
  int points;
  int across;
  int down;
  int count;
};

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

/// Blocks of channels are never narrower than a vector: the last one starts earlier instead.
Span channelBlock(int index, int width, int channels, int unit) {
  const int begin = index * width;
  const int end = std::min(begin + width, channels);
  return {end - begin < 4 ? begin - unit : begin, end};
}

}  // namespace

int winogradPoints(const Convolution& conv) { return isSquare(conv) ? kSide * kSide : kSide; }

bool suitsWinograd(const Convolution& conv) {
  const auto& [depth, height, width] = conv.window.axes;
  const auto fits = [](const Axis& axis, int kernel) {
    return axis.kernel == kernel && axis.stride == 1 && (axis.dilation == 1 || kernel == 1);
  };
  if (conv.dtype != DType::Float32 || conv.groups > 1 || conv.inChannels < 4 || conv.outChannels < 4)
    return false;
  if (!fits(depth, 1) || depth.output > 1 || !fits(width, 3) || !(fits(height, 3) || fits(height, 1)))
    return false;
  // Rough cycles for one point of a tile, and for one tap of a pixel. Fewer than four tiles wait for the
  // weights.
  const Tiles tiles(conv);
  const double products = conv.inChannels / 8.0 * roundUp(conv.outChannels, kPanelCols);
  const double point = products + 0.6 * conv.inChannels + 1.2 * conv.outChannels + 4;
  const double tap = products + 0.3 * conv.inChannels + 0.1 * conv.outChannels;
  return 1.1 * point * tiles.points * std::max(tiles.count, 4) < tap * 3 * height.kernel * conv.pixels();
}

void transformWeights(const Convolution& conv, float* to, const float* panels) {
  constexpr int kChunk = 128;
  const int tapSize = conv.inChannels * kPanelCols;
  const int panelCount = ceilDiv(conv.outChannels, kPanelCols);
  const int pointSize = tapSize * panelCount;
  const ThreadRoom spare(spareBytes(kChunk));
  parallelFor(panelCount, int64_t{tapSize} * winogradPoints(conv), [&](int begin, int end, int thread) {
    for (int panel = begin; panel < end; ++panel) {
      auto* from = const_cast<float*>(panels) + panel * conv.rowLength() * kPanelCols;
      for (int i = 0; i < tapSize; i += kChunk) {
        transformTile<Taps>({to + panel * tapSize + i, kSide * pointSize, pointSize},
                            {from + i, 3 * tapSize, tapSize}, std::min(kChunk, tapSize - i), isSquare(conv),
                            spare.of<float>(thread));
      }
    }
  });
}

bool convolveByWinograd(const Convolution& conv, const float* weights, const float* bias) {
  const Tiles tiles(conv);
  const int depth = conv.inChannels;
  const int inCell = roundUp(depth, 4);
  const int inStride = tiles.strideFor(inCell);
  const int blockTiles = evenBlock(tiles.count, std::clamp(kBlockFloats / inStride, 16, 32), kTileRows);
  const int blockCols = evenBlock(conv.outChannels, 64, kPanelCols);
  const int colBlocks = ceilDiv(conv.outChannels, blockCols);
  const int pointSize = depth * roundUp(conv.outChannels, kPanelCols);
  const ThreadRoom inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadRoom products(sizeof(float) * blockTiles * tiles.strideFor(blockCols));
  const ThreadRoom spare(spareBytes(std::max(depth, blockCols)));
  // Every output takes this point with a factor of 1, so the bias goes there.
  const int biasPoint = isSquare(conv) ? kSide + 1 : 1;
  bool isFinite = true;
  const int64_t cycles = int64_t{blockTiles} * tiles.points * (depth + 8) * blockCols / 8;
  parallelFor(ceilDiv(tiles.count, blockTiles) * colBlocks, cycles, [&](int begin, int end, int thread) {
    auto* in = inputs.of<float>(thread);
    auto* sums = products.of<float>(thread);
    for (int task = begin; task < end; ++task) {
      const int first = task / colBlocks * blockTiles;
      const int count = std::min(blockTiles, tiles.count - first);
      if (inputs.relabel(thread, first))
        tiles.transformInputs(in, inCell, first, count, spare.of<float>(thread));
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
        const Grid tile{sums + i * stride, kSide * cell, cell};
        transformTile<Outputs>(tile, tile, cell, isSquare(conv), spare.of<float>(thread));
        Tiles::Place place = tiles.placeOf(first + i, true);
        place.cells.data += cols.begin;
        if (!copyCells(place.cells, tile, place.rows, place.cols, cols.size())) isFinite = false;
      }
    }
  });
  return isFinite;
}

bool weightGradientByWinograd(const Convolution& conv, float* gradient) {
  const Tiles tiles(conv);
  const int inCell = roundUp(conv.inChannels, 4);
  const int inStride = tiles.strideFor(inCell);
  const int blockTiles = std::clamp(kBlockFloats / inStride, 32, 48);
  const int blockFilters = evenBlock(conv.outChannels, 64, kTileRows);
  const int filterBlocks = ceilDiv(conv.outChannels, blockFilters);
  const int parts = gradientParts(conv);
  const ThreadRoom inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadRoom cotangents(sizeof(float) * blockTiles * tiles.strideFor(blockFilters));
  const ThreadRoom totals(uint64_t{sizeof(float)} * blockFilters * inStride);
  const ThreadRoom spares(spareBytes(std::max(inCell, 2 * blockFilters)));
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
        tiles.transformInputs(in, inCell, first, count, spare);
        for (int i = 0; i < count; ++i) {
          const Grid tile{g + i * stride, kSide * cell, cell};
          Tiles::Place place = tiles.placeOf(first + i, true);
          place.cells.data += filters.begin;
          if (place.rows < tiles.height || place.cols < kWinogradTile) {
            __builtin_memset(tile.data, 0, stride * sizeof(float));
            copyCells(tile, place.cells, place.rows, place.cols, filters.size());
            place.cells = tile;
          }
          transformTile<Cotangents>(tile, place.cells, filters.size(), isSquare(conv), spare);
        }
        for (int point = 0; point < tiles.points; ++point) {
          packRows(spare, {g + point * cell, 1, stride}, filters.size(), count);
          multiplyPanels({sums + point * inCell, inStride, nullptr, first > mine.begin}, spare, count,
                         {in + point * inCell, kPanelCols, inStride}, filters.size(), count, inCell);
        }
      }
      for (int i = 0; i < filters.size(); ++i) {
        const Grid tile{sums + i * inStride, kSide * inCell, inCell};
        transformTile<TapGradients>(tile, tile, inCell, isSquare(conv), spare);
        float* taps =
            gradient + (task / filterBlocks * conv.outChannels + filters.begin + i) * conv.rowLength();
        if (!copyCells({taps, 3 * conv.inChannels, conv.inChannels}, tile, conv.window.axes[1].kernel, 3,
                       conv.inChannels)) {
          isFinite = false;
        }
      }
    }
  });
  return isFinite;
}

}  // namespace smolder::kernels
