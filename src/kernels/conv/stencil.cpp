#include "kernels/conv/stencil.h"

#include "kernels/conv/stencil_tile.h"
#include "kernels/gemm/vectors.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr double kMostStagedFloats = 1 << 21;
/// Runs folded side by side, which hides latency and shares each tap's offset and weight.
constexpr int kAbreast = 4;

/// Neighbouring results that read neighbouring inputs: a piece of a row, or the channels of a pixel.
struct Run {
  int from;
  int to;
  /// The position of its first tap, counted from that of the tile.
  int position;
};

/// What all tiles share.
struct Plan {
  /// How far the position moves from lane to lane: not at all along channels.
  I32 lanePositions;
  const Run* runs;
  int runCount;
  int runLength;
  int runsPerRow;
  int rows;
  int outPitch;
  const int* tapOffsets;
  const int* tapPositions;
  int tapCount;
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

[[gnu::noinline]] void storeShort(void* to, U32 value, int count) {
  storeFirst(static_cast<uint32_t*>(to), value, count);
}

template <class T>
SMOLDER_INLINE void storeRuns(T* to, const Run* runs, int length, const Vec<T>* values) {
  if (length >= 4) {
    SMOLDER_EACH(j, kAbreast) store(to + runs[j].to, values[j]);
  } else {
    SMOLDER_EACH(j, kAbreast) storeShort(to + runs[j].to, as<U32>(values[j]), length);
  }
}

bool findMaxima(const Plan plan, const TileData tile) {
  // The fast maximum drops a NaN, so the inputs are also summed: the sum is NaN if one of them was.
  F32 witness{};
  forVectorsOfRuns(plan, [&](const Run* runs, int i) {
    const float* from[kAbreast];
    F32 best[kAbreast];
    I32 winners[kAbreast] = {};
    SMOLDER_EACH(j, kAbreast) from[j] = tile.in + i + runs[j].from;
    SMOLDER_EACH(j, kAbreast) best[j] = load(from[j]);
    for (int tap = 1; tap < plan.tapCount; ++tap) {
      F32 values[kAbreast];
      SMOLDER_EACH(j, kAbreast) values[j] = load(from[j] + plan.tapOffsets[tap]);
      witness += (values[0] + values[1]) + (values[2] + values[3]);
      // Positions rise from tap to tap, so a maximum stands in for a select.
      const I32 position = splat(plan.tapPositions[tap]);
      SMOLDER_EACH(j, kAbreast) winners[j] = fastMax(winners[j], as<I32>(best[j] < values[j]) & position);
      SMOLDER_EACH(j, kAbreast) best[j] = fastMax(best[j], values[j]);
    }
    storeRuns(tile.out + i, runs, plan.runLength, best);
    const I32 lanes = plan.lanePositions + (i * plan.lanePositions[1] + tile.position);
    SMOLDER_EACH(j, kAbreast) winners[j] += lanes + runs[j].position;
    storeRuns(tile.indices + i, runs, plan.runLength, winners);
    // This catches a NaN in the first tap, and a window of minus infinity, which may name the padding.
    const F32 sum = (best[0] + best[1]) + (best[2] + best[3]);
    witness += sum - sum;
  });
  return !any(witness != witness);
}

bool sumTaps(const Plan plan, const TileData tile) {
  forVectorsOfRuns(plan, [&](const Run* runs, int i) {
    const float* from[kAbreast];
    F32 sums[kAbreast];
    SMOLDER_EACH(j, kAbreast) from[j] = tile.in + i + runs[j].from;
    SMOLDER_EACH(j, kAbreast) sums[j] = splat(tile.weights[0]);
    for (int tap = 0; tap < plan.tapCount; ++tap) {
      const F32 weight = splat(tile.weights[tap + 1]);
      SMOLDER_EACH(j, kAbreast) sums[j] = madd(load(from[j] + plan.tapOffsets[tap]), weight, sums[j]);
    }
    storeRuns(tile.out + i, runs, plan.runLength, sums);
  });
  return true;
}

/// A 3 by 3 filter stays in registers and is3By3 down from each run of the top row. A row of the input is
/// loaded once, and adds to the three outputs that it lies under.
bool convolveDown(const Plan plan, const TileData tile) {
  const int inPitch = plan.tapOffsets[3];
  const int middle = plan.tapOffsets[1];
  const int right = plan.tapOffsets[2];
  for (const Run* run = plan.runs; run < plan.runs + plan.runsPerRow; ++run) {
    for (int next = 0; next < plan.runLength; next += 4) {
      const int i = std::min(next, plan.runLength - 4);
      F32 weights[10];
      SMOLDER_EACH(k, 10) weights[k] = splat(tile.weights[k]);
      const float* from = tile.in + run->from + i;
      const auto addRow = [&](F32 sum, int row) {
        sum = madd(load(from), weights[1 + 3 * row], sum);
        sum = madd(load(from + middle), weights[2 + 3 * row], sum);
        return madd(load(from + right), weights[3 + 3 * row], sum);
      };
      F32 upper = addRow(weights[0], 0);
      from += inPitch;
      upper = addRow(upper, 1);
      F32 lower = addRow(weights[0], 0);
      float* to = tile.out + run->to + i;
      for (const float* end = to + plan.rows * plan.outPitch; to != end; to += plan.outPitch) {
        from += inPitch;
        const F32 whole = addRow(upper, 2);
        upper = addRow(lower, 1);
        lower = addRow(weights[0], 0);
        store(to, whole);
      }
    }
  }
  return true;
}

using TileKernel = bool (*)(Plan, TileData);

SMOLDER_SETUP TileKernel kernelFor(const Stencil& stencil, const Plan& plan) {
  if (stencil.indices != nullptr) return findMaxima;
  const auto& [depth, height, width] = stencil.window.axes;
  const bool is3By3 = plan.tapCount == 9 && height.kernel == 3 && width.kernel == 3 && depth.output == 1 &&
                      height.stride == height.dilation && plan.runLength >= 4;
  return is3By3 ? convolveDown : sumTaps;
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

SMOLDER_SETUP bool runStencil(const Stencil& stencil) {
  const Window& window = stencil.window;
  const int channels = stencil.channels;
  const bool isPlanar = channels == 1;
  const StencilTiles tiles(window, channels);
  const Dims& sizes = tiles.sizes();

  const int rows = sizes[0] * sizes[1];
  const bool splitsRows = rows % kAbreast != 0 && sizes[2] >= 4 * kAbreast * rows;
  const int columnsPerRun = !isPlanar ? 1 : ceilDiv(sizes[2], splitsRows ? kAbreast : 1);
  const int runsPerRow = ceilDiv(sizes[2], columnsPerRun);
  const int runCount = roundUp(rows * runsPerRow, kAbreast);
  const Scratch<Run> runs(runCount);
  listRuns(runs.data(), runCount, stencil, tiles, columnsPerRun);

  const int tapCount = window.product(&Axis::kernel);
  const Scratch<int> taps(2 * tapCount);
  tiles.listTaps(taps.data());
  listOffsets(taps.data() + tapCount, window.each(&Axis::kernel),
              scaled(densePitches(window.each(&Axis::input), 1), window, &Axis::dilation));
  const Pitches outPitches = densePitches(window.each(&Axis::output), channels);
  const Plan plan{I32{0, 1, 2, 3} * (isPlanar ? window.axes[2].stride : 0),
                  runs.data(),
                  runCount,
                  columnsPerRun * channels,
                  runsPerRow,
                  rows,
                  outPitches.of[1],
                  taps.data(),
                  &taps[tapCount],
                  tapCount};
  const TileKernel fold = kernelFor(stencil, plan);
  const float padding = stencil.indices != nullptr ? -__builtin_inff() : 0;

  const int stagedSize = tiles.isStaged() ? roundUp(static_cast<int>(tiles.stagedSize()) + 4, 16) : 0;
  const ThreadScratch stagings(stagedSize * sizeof(float));
  const int inSize = window.product(&Axis::input) * channels;
  const int outSize = window.product(&Axis::output) * channels;
  const int64_t cycles = int64_t{runCount} * plan.runLength * (tapCount + 4) * stencil.resultsPerImage / 6;
  bool isTrusted = true;
  // All images at one place come before the next place, so that the padding is written once for them.
  parallelFor(tiles.count() * stencil.images, cycles, [&](int begin, int end, int thread) {
    float* staged = stagings.of<float>(thread);
    StencilTiles::Source source{};
    int place = 0;
    for (int task = begin, image = begin % stencil.images; task < end; ++task, ++image) {
      if (image == stencil.images) image = 0;
      if (task == begin || image == 0) {
        const Dims origin = tiles.origin(task / stencil.images);
        source = tiles.sourceAt(origin);
        place = origin[0] * outPitches.of[0] + origin[1] * outPitches.of[1] + origin[2] * channels;
        if (stagings.relabel(thread, task / stencil.images) && source.touchesPadding)
          tiles.writePadding(staged, padding, source);
      }
      const float* in = stencil.in + image * inSize;
      if (tiles.isStaged()) tiles.stage(staged, in, source);
      in = tiles.isStaged() ? staged : in + source.offset * channels;
      for (int k = 0; k < stencil.resultsPerImage; ++k) {
        const int result = image * stencil.resultsPerImage + k;
        const int first = result * outSize + place;
        const int filter = result % stencil.filters * (tapCount + 1);
        const TileData tile{in, stencil.out + first, stencil.indices ? stencil.indices + first : nullptr,
                            stencil.weights + filter, source.offset};
        if (!fold(plan, tile)) isTrusted = false;
      }
    }
  });
  return isTrusted;
}

}  // namespace smolder::kernels
