// The weights' gradient by Winograd's method.
#include "kernels/conv/winograd.h"
#include "kernels/conv/winograd_screen.h"
#include "kernels/conv/winograd_transforms.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {

using namespace winograd;

SMOLDER_SETUP bool weightGradientByWinograd(const Convolution& conv, float* gradient) {
  const Tiles tiles(conv);
  const Scratch<Tiles::Place> places(tiles.count);
  tiles.listPlaces(places.data());
  if (conv.inChannels < 4 || !screensGradient(tiles, places.data())) return false;
  const int inCell = tiles.cell;
  const int inStride = tiles.strideFor(inCell);
  const int blockTiles = std::clamp(kBlockFloats / inStride, 32, 48);
  const int parts = gradientParts(conv);
  const int blockFilters = evenBlock(conv.outChannels, kBlockChannels, kTileRows, parts);
  const int filterBlocks = ceilDiv(conv.outChannels, blockFilters);
  const ThreadScratch inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadScratch cotangents(sizeof(float) * blockTiles * tiles.strideFor(blockFilters + kBlockExcess));
  const ThreadScratch totals(uint64_t{sizeof(float)} * (blockFilters + kBlockExcess) * inStride);
  const ThreadScratch scratches(transformScratchBytes(std::max(inCell, blockFilters + kBlockExcess)));
  const int64_t cycles = int64_t{tiles.count} / parts * inStride * blockFilters / 8;
  parallelFor(parts * filterBlocks, cycles, [&](int begin, int end, int thread) {
    auto* in = inputs.of<float>(thread);
    auto* g = cotangents.of<float>(thread);
    auto* sums = totals.of<float>(thread);
    auto* scratch = scratches.of<float>(thread);
    for (int task = begin; task < end; ++task) {
      const Span filters = channelBlock(task % filterBlocks, blockFilters, conv.outChannels, kTileRows);
      const Span mine = partOf(tiles.count, task / filterBlocks, parts);
      const int cell = roundUp(filters.size(), 4);
      const int stride = tiles.strideFor(cell);
      for (int first = mine.begin; first < mine.end; first += blockTiles) {
        const int count = std::min(blockTiles, mine.end - first);
        for (int i = 0; i < count; ++i) {
          const Grid tile{g + i * stride, kPoints * cell, cell};
          const Tiles::Place& place = places[first + i];
          transformInputs(in + i * inStride, tiles, place, scratch);
          Grid cells = tiles.outputsAt(place, filters.begin);
          if (place.rows < tiles.sides[1].outputs || place.cols < kOutputs) {
            __builtin_memset(tile.data, 0, stride * sizeof(float));
            copyCells(tile, cells, place.rows, place.cols, filters.size());
            cells = tile;
          }
          transformTile(Transform::Cotangents, tile, cells, filters.size(), tiles.hasHeight, scratch);
        }
        for (int point = 0; point < tiles.points; ++point) {
          packRows(scratch, {g + point * cell, 1, stride}, filters.size(), count);
          multiplyPanels({sums + point * inCell, inStride, nullptr, first > mine.begin}, scratch, count,
                         {in + point * inCell, kPanelCols, inStride}, filters.size(), count,
                         roundUp(tiles.depth, 4));
        }
      }
      for (int i = 0; i < filters.size(); ++i) {
        const Grid tile{sums + i * inStride, kPoints * inCell, inCell};
        transformTile(Transform::TapGradients, tile, tile, inCell, tiles.hasHeight, scratch);
        float* taps =
            gradient + (task / filterBlocks * conv.outChannels + filters.begin + i) * conv.rowLength();
        for (int tap = 0; tap < conv.window.product(&Axis::kernel); ++tap) {
          const Grid from{tile.data + tiles.offsetOfTap(tap, tile.rowStride, tile.colStride), 0, 0};
          copyCells({taps + tap * conv.inChannels, 0, 0}, from, 1, 1, conv.inChannels);
        }
      }
    }
  });
  return true;
}

}  // namespace smolder::kernels
