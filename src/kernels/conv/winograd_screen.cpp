// Sizes are compared as integers, which orders them as floats and puts NaN above infinity.
#include "kernels/conv/winograd_screen.h"

#include <cmath>

#include "kernels/gemm/vectors.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int32_t kInfinityBits = 0x7f800000;
/// A short fraction has at most four significant bits, as 3/8 does.
constexpr uint32_t kLongDigits = (1 << 20) - 1;
/// Channel weights are scaled up, so that a size overflows long before a sum of products could. The
/// transforms grow an input at most 100 times, so no weight is less than that.
constexpr float kWeightScale = 0x1p40F;
constexpr float kLeastWeight = 128;
/// Threads share a long line out in pieces of this many pixels.
constexpr int kPieceLength = 512;

/// Writes the sizes of `count` neighbouring pixels. `weights` has zeros up to a whole vector.
[[gnu::noinline]] void measurePixels(int32_t* sizes, const float* pixels, int count, int channels,
                                     const float* weights) {
  const int last = (channels - 1) & -4;
  const I32 magnitude = constant(INT32_MAX);
  const F32 lastWeights = load(weights + last);
  const I32 lastMagnitude = magnitude & (lastWeights > 0);
  for (int first = 0; first < count; first += 4) {
    const float* pixel[4];
    I32 most[4];
    SMOLDER_EACH(i, 4) {
      pixel[i] = pixels + std::min(first + i, count - 1) * channels;
      most[i] = as<I32>(load(pixel[i] + last) * lastWeights) & lastMagnitude;
    }
    for (int c = 0; c < last; c += 4) {
      SMOLDER_EACH(i, 4)
      most[i] = integerMax(most[i], as<I32>(load(pixel[i] + c) * load(weights + c)) & magnitude);
    }
    transpose4x4(most[0], most[1], most[2], most[3]);
    storeFirst(sizes + first, integerMax(integerMax(most[0], most[1]), integerMax(most[2], most[3])),
               count - first);
  }
}

/// For four pixels that lie `step` apart, the largest size at any of the offsets from each.
SMOLDER_INLINE I32 largestAt(const int32_t* sizes, int step, const int* offset, const int* end) {
  I32 most{};
  if (step <= 2) {
    I32 next{};
    for (; offset < end; ++offset) {
      most = integerMax(most, load(sizes + *offset));
      next = integerMax(next, load(sizes + *offset + 4));
    }
    return step == 1 ? most : shuffle<0, 2, 4, 6>(most, next);
  }
  for (; offset < end; ++offset) {
    const int32_t* at = sizes + *offset;
    most = integerMax(most, I32{at[0], at[step], at[2 * step], at[3 * step]});
  }
  return most;
}

float asSize(int32_t bits) { return as<float>(std::min(bits, kInfinityBits)); }

}  // namespace

bool areOrdinary(const float* values, int count) {
  bool hasPositive = false;
  bool hasNegative = false;
  bool hasLong = false;
  for (const float* end = values + count; values < end; ++values) {
    hasPositive |= *values > 0;
    hasNegative |= *values < 0;
    hasLong |= (as<uint32_t>(*values) & kLongDigits) != 0 && *values != std::trunc(*values);
    if (hasPositive && hasNegative && hasLong) return true;
  }
  return !hasPositive && !hasNegative;
}

void surveyFilters(float* channelWeights, const FilterRows& rows) {
  const int length = rows.length();
  std::fill_n(channelWeights, surveySize(rows.channels), 0);
  const Scratch<int32_t> most(length + 4);
  std::fill_n(most.data(), length + 4, 0);
  const I32 magnitude = constant(INT32_MAX);
  for (const float* row = rows.data; row < rows.data + rows.filters * length; row += length) {
    if (!areOrdinary(row, length)) return;
    for (int k = 0; k < length; k += 4)
      store(&most[k], integerMax(load(&most[k]), as<I32>(load(row + k)) & magnitude));
  }
  bool suits = true;
  for (int tap = 0; tap < rows.taps; ++tap) {
    bool isUsed = false;
    for (int channel = 0; channel < rows.channels; ++channel) {
      const float weight = asSize(most[rows.indexOf(tap, channel)]) * kWeightScale;
      channelWeights[channel] = std::max({channelWeights[channel], weight, kLeastWeight});
      isUsed |= weight > 0;
      suits &= weight < kInfinity;
    }
    suits &= isUsed;
  }
  if (!suits) channelWeights[0] = 0;
}

namespace winograd {

void measureTiles(TileRange* ranges, const Tiles& tiles, const Tiles::Place* places,
                  const float* channelWeights) {
  const Convolution& conv = tiles.conv;
  const Window& window = conv.window;
  // The sizes lie among zeros, for the padding and for all else that whole tiles read.
  const Dims extents = tiles.inputExtents();
  const Pitches pitches = densePitches(extents, 1);
  const int volume = elementCount(extents);
  const Scratch<int32_t> sizes(uint64_t{1} * conv.batch * volume);
  __builtin_memset(sizes.data(), 0, sizeof(int32_t) * conv.batch * volume);
  const auto& [depth, height, width] = window.axes;
  const Span columns = stepsInside(width.padding, 1, width.input, width.extent(width.output));
  const int pieces = ceilDiv(columns.size(), kPieceLength);
  parallelFor(conv.batch * depth.input * height.input * pieces,
              std::min(columns.size(), kPieceLength) * conv.inChannels / 4, [&](int begin, int end, int) {
                for (int task = begin; task < end; ++task) {
                  const int line = task / pieces;
                  const int first = columns.begin + task % pieces * kPieceLength;
                  const int d = line / height.input % depth.input + depth.padding;
                  const int h = line % height.input + height.padding;
                  if (!Span{0, depth.extent(depth.output)}.contains(d) ||
                      !Span{0, height.extent(height.output)}.contains(h))
                    continue;
                  measurePixels(
                      &sizes[line / height.input / depth.input * volume + d * pitches.of[0] +
                             h * pitches.of[1] + first + width.padding],
                      static_cast<const float*>(conv.in) + (line * width.input + first) * conv.inChannels,
                      std::min(kPieceLength, columns.end - first), conv.inChannels, channelWeights);
                }
              });

  // After the window's own taps come those that only fill the last pieces up, with weights of zero.
  const int taps = window.product(&Axis::kernel);
  const Dims filled{depth.kernel, tiles.sides[1].filledKernel(), tiles.sides[2].filledKernel()};
  const Pitches tapSteps = scaled(pitches, window, &Axis::dilation);
  const Scratch<int> offsets(elementCount(filled));
  int* real = offsets.data();
  int* extra = real + taps;
  for (int tap = 0; tap < elementCount(filled); ++tap) {
    const int w = tap % filled[2];
    const int h = tap / filled[2] % filled[1];
    *(w < width.kernel && h < height.kernel ? real : extra)++ =
        tap / filled[2] / filled[1] * tapSteps.of[0] + h * tapSteps.of[1] + w * tapSteps.of[2];
  }
  const Pitches steps = scaled(pitches, window, &Axis::stride);
  const int rowStep = steps.of[1] * tiles.sides[1].spacing;
  const int colStep = steps.of[2] * tiles.sides[2].spacing;
  parallelFor(tiles.count, 8 * taps, [&](int begin, int end, int) {
    for (int tile = begin; tile < end; ++tile) {
      const Tiles::Place& place = places[tile];
      const int32_t* row = &sizes[place.first.image * volume];
      for (int a = 0; a < kAxes; ++a) row += place.first.at[a] * steps.of[a];
      I32 largest{};
      // Inverting the bits reverses the order, so a maximum finds the least.
      I32 inverted = splat(INT32_MIN);
      for (int i = 0; i < place.rows; ++i, row += rowStep) {
        const I32 inWindows = largestAt(row, colStep, offsets.data(), real);
        largest = integerMax(integerMax(largest, inWindows), largestAt(row, colStep, real, extra));
        inverted = integerMax(inverted, ~inWindows);
      }
      inverted = I32{0, 1, 2, 3} < place.cols ? inverted : splat(INT32_MIN);
      ranges[tile] = {asSize(maxOfLanes(largest)[0]), asSize(~maxOfLanes(inverted)[0])};
    }
  });
}

bool screensGradient(const Tiles& tiles, const Tiles::Place* places) {
  const Convolution& conv = tiles.conv;
  const auto* cotangent = static_cast<const float*>(conv.out);
  if (!areOrdinary(cotangent, conv.pixels() * conv.outChannels)) return false;
  // The last `channels` of these serve as the weights of that many channels.
  const int most = std::max(conv.inChannels, conv.outChannels);
  const Scratch<float> weights(surveySize(most));
  for (int c = 0; c < surveySize(most); ++c) weights[c] = c < most ? kLeastWeight : 0;
  const Scratch<TileRange> ranges(tiles.count);
  measureTiles(ranges.data(), tiles, places, &weights[most - conv.inChannels]);
  const Scratch<int32_t> sizes(conv.pixels());
  measurePixels(sizes.data(), cotangent, conv.pixels(), conv.outChannels, &weights[most - conv.outChannels]);
  TileRange total{};
  for (int tile = 0; tile < tiles.count; ++tile) {
    int pixels[kOutputs * kOutputs];
    int32_t largest = 0;
    for (int i = tiles.listPixels(pixels, places[tile]) - 1; i >= 0; --i)
      largest = std::max(largest, sizes[pixels[i]]);
    total.largest += ranges[tile].largest * asSize(largest);
    total.least += ranges[tile].least * asSize(largest);
  }
  return total.isNarrow();
}

}  // namespace winograd
}  // namespace smolder::kernels
