#include "kernels/stencil.h"

#include "kernels/gemm_vectors.h"
#include "kernels/stencil_tile.h"
#include "kernels/thread_room.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr double kMostStagedFloats = 1 << 21;
/// Runs folded side by side, which hides latency and shares each tap's offset and weight.
constexpr int kAbreast = 4;
constexpr float kLowest = -__builtin_inff();

/// Neighbouring results that read neighbouring inputs: a piece of a row, or the channels of a pixel.
struct Run {
  int from;
  int to;
  /// The position of its first tap, counted from that of the tile.
  int position;
};

/// What all tiles share.
struct Plan {
  const Run* runs;
  int runCount;
  int runLength;
  const int* tapOffsets;
  const int* tapPositions;
  int tapCount;
  /// How far the position moves from lane to lane: 0 along channels.
  int laneStride;
  float divisor;
};

struct TileData {
  const float* in;
  float* out;
  int32_t* indices;
  const float* weights;
  int position;
};

/// Calls `fold(runs, i)` for each group of runs and each vector along them. The last overlaps the one before.
template <class Body>
SMOLDER_INLINE void forVectorsOfRuns(const Plan& plan, Body fold) {
  const int last = std::max(plan.runLength - 4, 0);
  for (const Run *runs = plan.runs, *end = runs + plan.runCount; runs < end; runs += kAbreast) {
    for (int i = 0;; i = std::min(i + 4, last)) {
      fold(runs, i);
      if (i == last) break;
    }
  }
}

template <class T>
SMOLDER_INLINE void storeRuns(T* to, const Run* runs, int length, const Vec<T>* values) {
  if (length >= 4) {
    SMOLDER_EACH(j, kAbreast) store(to + runs[j].to, values[j]);
  } else {
    SMOLDER_EACH(j, kAbreast) storeBytes(to + runs[j].to, as<U8>(values[j]), length * 4);
  }
}

template <Fold Kind, bool IsPlanar = false>
bool foldTile(const Plan plan, const TileData tile) {
  // The fast maximum drops a NaN, so the inputs are also summed: the sum is NaN if one of them was.
  F32 witness{};
  forVectorsOfRuns(plan, [&](const Run* runs, int i) {
    const float* from[kAbreast];
    F32 totals[kAbreast];
    I32 winners[kAbreast] = {};
    const float* weights = tile.weights + (IsPlanar ? 0 : i);
    const auto nextWeight = [&] {
      const F32 weight = IsPlanar ? splat(*weights) : load(weights);
      weights += IsPlanar ? 1 : plan.runLength;
      return weight;
    };
    SMOLDER_EACH(j, kAbreast) from[j] = tile.in + i + runs[j].from;
    if constexpr (Kind == Fold::Weighted) {
      const F32 bias = nextWeight();
      SMOLDER_EACH(j, kAbreast) totals[j] = bias;
    } else {
      SMOLDER_EACH(j, kAbreast) totals[j] = load(from[j]);
      if constexpr (Kind != Fold::Mean) witness += (totals[0] + totals[1]) + (totals[2] + totals[3]);
    }
    for (int tap = Kind == Fold::Weighted ? 0 : 1; tap < plan.tapCount; ++tap) {
      F32 values[kAbreast];
      SMOLDER_EACH(j, kAbreast) values[j] = load(from[j] + plan.tapOffsets[tap]);
      if constexpr (Kind == Fold::Weighted) {
        const F32 weight = nextWeight();
        SMOLDER_EACH(j, kAbreast) totals[j] = madd(values[j], weight, totals[j]);
      } else if constexpr (Kind == Fold::Mean) {
        SMOLDER_EACH(j, kAbreast) totals[j] += values[j];
      } else {
        if constexpr (Kind == Fold::MaxWithIndices) {
          // Positions rise from tap to tap, so a maximum stands in for a select.
          const I32 position = splat(plan.tapPositions[tap]);
          SMOLDER_EACH(j, kAbreast)
          winners[j] = fastMax(winners[j], as<I32>(totals[j] < values[j]) & position);
        }
        SMOLDER_EACH(j, kAbreast) totals[j] = fastMax(totals[j], values[j]);
        witness += (values[0] + values[1]) + (values[2] + values[3]);
      }
    }
    if constexpr (Kind == Fold::Mean) {
      SMOLDER_EACH(j, kAbreast) totals[j] /= plan.divisor;
    }
    storeRuns(tile.out + i, runs, plan.runLength, totals);
    if constexpr (Kind == Fold::MaxWithIndices) {
      const I32 lanes = (I32{0, 1, 2, 3} + i) * plan.laneStride + tile.position;
      SMOLDER_EACH(j, kAbreast) winners[j] += lanes + runs[j].position;
      storeRuns(tile.indices + i, runs, plan.runLength, winners);
      // A window of minus infinity may name the padding. This turns it into a NaN.
      const F32 least = fastMin(fastMin(totals[0], totals[1]), fastMin(totals[2], totals[3]));
      witness += least * 0;
    }
  });
  return !any(witness != witness);
}

/// Lists the runs of a tile, and then repeats the last up to a whole group.
void listRuns(Run* runs, int count, const Stencil& stencil, const StencilTiles& tiles, int columnsPerRun) {
  const Window& window = stencil.window;
  const Dims& sizes = tiles.sizes();
  const Pitches steps[] = {tiles.outputSteps(), densePitches(window.each(&Axis::output), stencil.channels),
                           scaled(densePitches(window.each(&Axis::input), 1), window, &Axis::stride)};
  Run* run = runs;
  for (int d = 0; d < sizes[0]; ++d) {
    for (int h = 0; h < sizes[1]; ++h) {
      for (int next = 0; next < sizes[2]; next += columnsPerRun) {
        const int w = std::min(next, sizes[2] - columnsPerRun);
        const auto at = [&](const Pitches& step) { return d * step.of[0] + h * step.of[1] + w * step.of[2]; };
        *run++ = {at(steps[0]), at(steps[1]), at(steps[2])};
      }
    }
  }
  for (; run < runs + count; ++run) *run = run[-1];
}

}  // namespace

bool suitsStencil(const Window& window, int channels) {
  return StencilTiles(window, channels).stagedSize() <= kMostStagedFloats;
}

bool runStencil(const Stencil& stencil) {
  const Window& window = stencil.window;
  const int channels = stencil.channels;
  const bool isPlanar = channels == 1;
  const StencilTiles tiles(window, channels);
  const Dims& sizes = tiles.sizes();

  const int rows = sizes[0] * sizes[1];
  const bool splitsRows = rows % kAbreast != 0 && sizes[2] >= 4 * kAbreast * rows;
  const int columnsPerRun = !isPlanar ? 1 : ceilDiv(sizes[2], splitsRows ? kAbreast : 1);
  const int runCount = roundUp(rows * ceilDiv(sizes[2], columnsPerRun), kAbreast);
  const Scratch<Run> runs(runCount);
  listRuns(runs.data(), runCount, stencil, tiles, columnsPerRun);

  const int tapCount = window.product(&Axis::kernel);
  const Scratch<int> taps(2 * tapCount);
  tiles.listTaps(taps.data());
  listOffsets(taps.data() + tapCount, window.each(&Axis::kernel),
              scaled(densePitches(window.each(&Axis::input), 1), window, &Axis::dilation));
  const Plan plan{runs.data(),
                  runCount,
                  columnsPerRun * channels,
                  taps.data(),
                  &taps[tapCount],
                  tapCount,
                  isPlanar ? window.axes[2].stride : 0,
                  stencil.divisor};

  using Folder = bool (*)(Plan, TileData);
  static constexpr Folder kFolders[] = {foldTile<Fold::Max>, foldTile<Fold::MaxWithIndices>,
                                        foldTile<Fold::Mean>, foldTile<Fold::Weighted>,
                                        foldTile<Fold::Weighted, true>};
  const Folder fold = kFolders[static_cast<int>(stencil.fold) + (stencil.fold == Fold::Weighted && isPlanar)];
  const F32 padding = splat(stencil.fold <= Fold::MaxWithIndices ? kLowest : 0.0F);

  const int stagedSize = tiles.isStaged() ? roundUp(static_cast<int>(tiles.stagedSize()) + 4, 16) : 0;
  const ThreadRoom room(stagedSize * sizeof(float));
  const int inSize = window.product(&Axis::input) * channels;
  const int outSize = window.product(&Axis::output) * channels;
  const Pitches outPitches = densePitches(window.each(&Axis::output), channels);
  const int64_t cycles = int64_t{runCount} * plan.runLength * (tapCount + 4) * stencil.resultsPerImage / 6;
  bool isTrusted = true;
  // All images at one place come before the next place, so that the padding is written once for them.
  parallelFor(tiles.count() * stencil.images, cycles, [&](int begin, int end, int thread) {
    float* staged = room.of<float>(thread);
    StencilTiles::Source source{};
    int place = 0;
    for (int task = begin, image = begin % stencil.images; task < end; ++task, ++image) {
      if (image == stencil.images) image = 0;
      if (task == begin || image == 0) {
        const Dims origin = tiles.origin(task / stencil.images);
        source = tiles.sourceAt(origin);
        place = origin[0] * outPitches.of[0] + origin[1] * outPitches.of[1] + origin[2] * channels;
        if (room.relabel(thread, task / stencil.images) && source.touchesPadding) {
          for (int i = 0; i < stagedSize; i += 4) store(staged + i, padding);
        }
      }
      const float* in = stencil.in + image * inSize;
      if (tiles.isStaged()) tiles.stage(staged, in, source);
      in = tiles.isStaged() ? staged : in + source.offset * channels;
      for (int k = 0; k < stencil.resultsPerImage; ++k) {
        const int result = image * stencil.resultsPerImage + k;
        const int first = result * outSize + place;
        const int filter = result % stencil.filters * (tapCount + 1) * channels;
        const TileData tile{in, stencil.out + first, stencil.indices ? stencil.indices + first : nullptr,
                            stencil.weights + filter, source.offset};
        if (!fold(plan, tile)) isTrusted = false;
      }
    }
  });
  return isTrusted;
}

}  // namespace smolder::kernels
