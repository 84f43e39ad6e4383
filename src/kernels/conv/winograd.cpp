#include "kernels/conv/winograd.h"

#include "kernels/conv/winograd_screen.h"
#include "kernels/conv/winograd_transforms.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {

using namespace winograd;

namespace {

/// Products take the depth in chunks, so that a chunk of weights that is transformed on the spot stays in the
/// L2 cache. Weights that may be kept go in the same chunks whether they are or not, to give the same bits,
/// and longer ones stream better from memory.
constexpr int kShortChunk = 128;
constexpr int kLongChunk = 256;

/// Transforms filters, a panel at a time.
class PanelTransformer {
 public:
  SMOLDER_SETUP PanelTransformer(const Tiles& tiles, const FilterRows& filters)
      : tiles_(tiles),
        filters_(filters),
        cell_((tiles.depth + kGap) * kPanelCols),
        panelRows_(filters.length()),
        pieces_(filters.data != nullptr ? piecesBytes() : 0),
        scratch_(transformScratchBytes(kRun)) {
    listPanelRows(panelRows_.data(), filters, [&](int tap) {
      return tiles.offsetOfTap(tap, kTaps * (tiles.depth + kGap), tiles.depth + kGap);
    });
  }

  void load(int firstFilter, int thread) const {
    if (pieces_.relabel(thread, 0)) __builtin_memset(pieces_.of(thread), 0, piecesBytes());
    packFilterPanel(pieces_.of<float>(thread), filters_, firstFilter, panelRows_.data());
  }

  /// Writes part of the depth of the loaded panel, for each point.
  void transform(float* to, int pointStride, Span depth, int thread) const {
    for (int i = 0; i < depth.size() * kPanelCols; i += kRun) {
      transformTile(Transform::Taps, {to + i, kPoints * pointStride, pointStride},
                    {pieces_.of<float>(thread) + depth.begin * kPanelCols + i, kTaps * cell_, cell_},
                    std::min(kRun, depth.size() * kPanelCols - i), tiles_.hasHeight,
                    scratch_.of<float>(thread));
    }
  }

 private:
  /// The floats of a cell that go through both passes at once, within the L1 cache.
  static constexpr int kRun = 128;
  /// Rows between cells, which keep them from falling on the same cache sets.
  static constexpr int kGap = 18;

  uint64_t piecesBytes() const {
    return uint64_t{sizeof(float)} * kTaps * (tiles_.hasHeight ? kTaps : 1) * cell_;
  }

  const Tiles& tiles_;
  FilterRows filters_;
  int cell_;
  Scratch<int> panelRows_;
  ThreadScratch pieces_;
  ThreadScratch scratch_;
};

SMOLDER_SETUP void convolveTiles(const Tiles& tiles, const Tiles::Place* places, int tileCount,
                                 WinogradWeights weights, const float* bias) {
  const Convolution& conv = tiles.conv;
  const int depth = tiles.depth;
  const int inStride = tiles.strideFor(tiles.cell);
  // With no kept weights, one block of tiles has them transformed as it goes. More blocks share a whole set.
  const bool transformsAll = weights.transformed == nullptr && tileCount > kMostBlockTiles;
  const Scratch<char> all(transformsAll ? winogradWeightsBytes(conv) : 0);
  if (transformsAll) {
    transformWeights(reinterpret_cast<float*>(all.data()), conv, weights.filters);
    weights.transformed = reinterpret_cast<float*>(all.data());
  }
  const bool isReady = weights.transformed != nullptr;
  const PanelTransformer transformer(tiles, isReady ? FilterRows{} : weights.filters);
  const int chunkDepth = winogradWeightsBytes(conv) > kMostKeptWinogradBytes ? kShortChunk : kLongChunk;
  const int chunkStride = std::min(depth, chunkDepth) * kPanelCols + 16;
  const ThreadScratch chunks(isReady ? 0 : sizeof(float) * tiles.points * chunkStride);

  const int mostTiles =
      std::clamp(kBlockFloats / inStride, isReady ? kLeastBlockTiles : kMostBlockTiles, kMostBlockTiles);
  // Threads split the tiles if there are enough, and else the columns, which makes each transform the inputs.
  const int blockCols =
      evenBlock(conv.outChannels, kBlockChannels, kPanelCols, tileCount > mostTiles ? threadCount() : 1);
  const int colBlocks = ceilDiv(conv.outChannels, blockCols);
  const int blockTiles = evenBlock(tileCount, mostTiles, kTileRows, colBlocks);
  const int pointSize = depth * roundUp(conv.outChannels, kPanelCols);
  const ThreadScratch inputs(uint64_t{sizeof(float)} * blockTiles * inStride);
  const ThreadScratch products(sizeof(float) * blockTiles * tiles.strideFor(blockCols + kBlockExcess));
  const ThreadScratch scratches(transformScratchBytes(std::max(conv.inChannels, blockCols + kBlockExcess)));
  // Every output takes this point with a factor of 1, so the bias goes there.
  const int biasPoint = tiles.hasHeight ? kPoints + 1 : 1;
  int depths[kPoints * kPoints];
  for (int point = 0; point < tiles.points; ++point) depths[point] = tiles.depthAt(point);
  const int64_t cycles = int64_t{blockTiles} * tiles.points * (depth + 8) * blockCols / 8;
  parallelFor(ceilDiv(tileCount, blockTiles) * colBlocks, cycles, [&](int begin, int end, int thread) {
    auto* in = inputs.of<float>(thread);
    auto* sums = products.of<float>(thread);
    auto* scratch = scratches.of<float>(thread);
    for (int task = begin; task < end; ++task) {
      const int first = task / colBlocks * blockTiles;
      const int count = std::min(blockTiles, tileCount - first);
      if (inputs.relabel(thread, first)) {
        for (int i = 0; i < count; ++i) transformInputs(in + i * inStride, tiles, places[first + i], scratch);
      }
      const Span cols = channelBlock(task % colBlocks, blockCols, conv.outChannels, kPanelCols);
      const int cell = roundUp(cols.size(), 4);
      const int stride = tiles.strideFor(cell);
      for (int col = 0, width = isReady ? cell : kPanelCols; col < cell; col += width) {
        if (!isReady) transformer.load(cols.begin + col, thread);
        for (int k = 0; k < depth; k += chunkDepth) {
          const Span chunk{k, std::min(k + chunkDepth, depth)};
          if (!isReady) transformer.transform(chunks.of<float>(thread), chunkStride, chunk, thread);
          const float* panels =
              isReady ? weights.transformed + cols.begin * depth + k * kPanelCols : chunks.of<float>(thread);
          for (int point = 0; point < tiles.points; ++point, panels += isReady ? pointSize : chunkStride) {
            const int terms = std::min(chunk.end, depths[point]) - k;
            if (terms <= 0) continue;
            const float* addend = bias != nullptr && point == biasPoint ? bias + cols.begin + col : nullptr;
            multiplyPanels({sums + point * cell + col, stride, addend, k > 0}, in + point * tiles.cell + k,
                           inStride, {panels, depth * kPanelCols}, count, terms, std::min(width, cell - col));
          }
        }
      }
      for (int i = 0; i < count; ++i) {
        const Tiles::Place& place = places[first + i];
        const Grid tile{sums + i * stride, kPoints * cell, cell};
        const Grid out = tiles.outputsAt(place, cols.begin);
        const bool isWhole =
            place.rows == tiles.sides[1].outputs && place.cols == kOutputs && cell == cols.size();
        transformTile(Transform::Outputs, isWhole ? out : tile, tile, cell, tiles.hasHeight, scratch);
        if (!isWhole) copyCells(out, tile, place.rows, place.cols, cols.size());
      }
    }
  });
}

}  // namespace

SMOLDER_SETUP void transformWeights(float* to, const Convolution& conv, const FilterRows& filters) {
  const Tiles tiles(conv);
  const PanelTransformer transformer(tiles, filters);
  const int cell = tiles.depth * kPanelCols;
  const int panels = ceilDiv(conv.outChannels, kPanelCols);
  parallelFor(panels, int64_t{cell} * tiles.points, [&](int begin, int end, int thread) {
    for (int panel = begin; panel < end; ++panel) {
      transformer.load(panel * kPanelCols, thread);
      transformer.transform(to + panel * cell, cell * panels, {0, tiles.depth}, thread);
    }
  });
}

SMOLDER_SETUP void convolveByWinograd(const Convolution& conv, const WinogradWeights& weights,
                                      const float* bias, FunctionRef<void(PixelList)> directly) {
  const Tiles tiles(conv);
  const Scratch<TileRange> ranges(tiles.count);
  const Scratch<Tiles::Place> places(tiles.count);
  tiles.listPlaces(places.data());
  measureTiles(ranges.data(), tiles, places.data(), weights.channelWeights);
  int refused = 0;
  for (int tile = 0; tile < tiles.count; ++tile) refused += ranges[tile].isNarrow() ? 0 : 1;
  const Scratch<int> pixels(uint64_t{kOutputs} * tiles.sides[1].outputs * refused);
  int count = 0;
  for (int tile = 0, passed = 0; tile < tiles.count && refused > 0; ++tile) {
    if (ranges[tile].isNarrow()) {
      places[passed++] = places[tile];
    } else {
      count += tiles.listPixels(&pixels[count], places[tile]);
    }
  }
  if (refused < tiles.count) convolveTiles(tiles, places.data(), tiles.count - refused, weights, bias);
  if (count > 0) directly({pixels.data(), count});
}

}  // namespace smolder::kernels
