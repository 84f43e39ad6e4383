// As in an indirect convolution, each tap of each pixel has a pointer, and the padding is one pixel of zeros.
#include "kernels/conv/depthwise.h"

#include <cstring>

#include "kernels/gemm/vectors.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Pixels summed side by side, which hides latency and shares each load of a weight.
constexpr int kAbreast = 4;
/// Three neighbouring taps of such pixels share most of their inputs.
constexpr int kTriple = 3;
/// Vectors of channels that share each pointer. Engines too old for relaxed SIMD would spill the sums of two.
constexpr int kVectors = kRelaxed ? 2 : 1;
constexpr int kWidth = 4 * kVectors;

/// The work for `kAbreast` pixels of a line, and for as many more groups as lie alike.
struct Group {
  /// For each triple and then each lone tap: its weights, and then its inputs.
  const float* const* pointers;
  const float* const* triplesEnd;
  const float* const* end;
  float* out[kAbreast];
  const float* biases;
  int channels;
  /// From the inputs of one group to those of the next.
  int step;
  int repeats;
  const Bounds* bounds;
};

/// Stores from 4 to 7 channels.
SMOLDER_INLINE void storeFew(float* to, F32 first, F32 second, int count) {
  store(to, first);
  if (count > 4) storeFirst(to + 4, second, count - 4);
}

/// Adds `Taps` neighbouring taps, for the channels from `c` on. Gives the pointers of the next taps.
template <int Stride, int Taps>
SMOLDER_INLINE const float* const* addTaps(F32* sums, const float* const* pointers, int channels, int c,
                                           int at) {
  constexpr int kInputs = (kAbreast - 1) * Stride + Taps;
  SMOLDER_EACH(v, kVectors) {
    F32 inputs[kInputs];
    SMOLDER_EACH(i, kInputs) inputs[i] = load(pointers[1 + i] + at + 4 * v);
    SMOLDER_EACH(k, Taps) {
      const F32 weight = load(pointers[0] + k * channels + c + 4 * v);
      SMOLDER_EACH(j, kAbreast)
      sums[j * kVectors + v] = madd(inputs[j * Stride + k], weight, sums[j * kVectors + v]);
    }
  }
  return pointers + 1 + kInputs;
}

template <int Stride>
void sumTaps(const Group& group) {
  const int channels = group.channels;
  const int last = std::max(channels - kWidth, 0);
  const float* const* triplesEnd = group.triplesEnd;
  const float* const* end = group.end;
  for (int repeat = 0; repeat < group.repeats; ++repeat) {
    for (int next = 0; next < channels; next += kWidth) {
      const int c = std::min(next, last);
      const int at = c + repeat * group.step;
      F32 sums[kAbreast * kVectors];
      SMOLDER_EACH(i, kAbreast * kVectors) sums[i] = load(group.biases + c + i % kVectors * 4);
      const float* const* pointer = group.pointers;
      while (pointer != triplesEnd) pointer = addTaps<Stride, kTriple>(sums, pointer, channels, c, at);
      while (pointer != end) pointer = addTaps<1, 1>(sums, pointer, channels, c, at);
      clampEach<kAbreast * kVectors>(sums, group.bounds);
      const auto outOf = [&](int j) { return group.out[j] + c + repeat * kAbreast * channels; };
      if (kVectors > 1 && channels < kWidth) {
        SMOLDER_EACH(j, kAbreast)
        storeFew(outOf(j), sums[j * kVectors], sums[j * kVectors + kVectors - 1], channels);
        continue;
      }
      SMOLDER_EACH(j, kAbreast) {
        float* out = outOf(j);
        SMOLDER_EACH(v, kVectors) store(out + 4 * v, sums[j * kVectors + v]);
      }
    }
  }
}

/// Lists the pointers of the group at `start`. Rows of taps that lie in the padding are left out.
void listPointers(Group& group, const float** to, const Convolution& conv, const Pixel& start,
                  const float* zeros) {
  const auto& [depth, height, width] = conv.window.axes;
  const int channels = group.channels;
  const int inTriples = width.dilation == 1 && width.stride <= 2 ? width.kernel / kTriple * kTriple : 0;
  const int firstColumn = start.at[2] * width.stride - width.padding;
  const auto listTaps = [&](int firstTap, int endTap, int taps, int inputs, int spacing) {
    for (int d = 0; d < depth.kernel && firstTap < endTap; ++d) {
      for (int h = 0; h < height.kernel; ++h) {
        const int plane = start.at[0] * depth.stride - depth.padding + d * depth.dilation;
        const int row = start.at[1] * height.stride - height.padding + h * height.dilation;
        if (!depth.holds(plane) || !height.holds(row)) continue;
        const float* line =
            static_cast<const float*>(conv.in) +
            ((start.image * depth.input + plane) * height.input + row) * width.input * channels;
        for (int tap = firstTap; tap < endTap; tap += taps) {
          *to++ = group.biases + (1 + (d * height.kernel + h) * width.kernel + tap) * channels;
          for (int i = 0, column = firstColumn + tap * width.dilation; i < inputs; ++i, column += spacing)
            *to++ = width.holds(column) ? line + column * channels : zeros;
        }
      }
    }
    return to;
  };
  group.pointers = to;
  group.triplesEnd = listTaps(0, inTriples, kTriple, (kAbreast - 1) * width.stride + kTriple, 1);
  group.end = listTaps(inTriples, width.kernel, 1, kAbreast, width.stride);
}

}  // namespace

SMOLDER_SETUP void convolveDepthwise(const Convolution& conv, const float* weights) {
  const Axis& width = conv.window.axes[2];
  const int channels = conv.groups;
  const int taps = conv.window.product(&Axis::kernel);
  const Scratch<float> zeros(channels);
  std::memset(zeros.data(), 0, sizeof(float) * channels);
  const ThreadScratch pointers(uint64_t{sizeof(float*)} * taps * (1 + kAbreast));
  // Pixels past the end of a line are written here.
  const ThreadScratch unused(uint64_t{sizeof(float)} * channels);
  // A task is a piece of a line, whose results stay in the cache for the epilogue.
  const int length = evenBlock(width.output, std::max(kEpilogueBytes / 4 / channels, 4 * kAbreast), kAbreast,
                               4 * threadCount());
  const int pieces = ceilDiv(width.output, length);
  const Span inside =
      stepsInside(-width.padding, width.stride, width.output, width.input - width.extent(1) + 1);
  const Bounds* bounds = conv.epilogue != nullptr ? conv.epilogue->bounds() : nullptr;
  const int64_t cycles = int64_t{length} * channels * (taps + 2) / 6;
  parallelFor(conv.pixels() / width.output * pieces, cycles, [&](int begin, int end, int thread) {
    for (int task = begin; task < end; ++task) {
      const int first = task % pieces * length;
      const int last = std::min(first + length, width.output);
      Pixel start = conv.pixelAt(task / pieces * width.output + first);
      float* line = static_cast<float*>(conv.out) + task / pieces * width.output * channels;
      Group group{.biases = weights,
                  .channels = channels,
                  .step = kAbreast * width.stride * channels,
                  .bounds = bounds};
      for (int& column = start.at[2]; column < last; column += group.repeats * kAbreast) {
        group.repeats =
            column >= inside.begin ? std::max((std::min(inside.end, last) - column) / kAbreast, 1) : 1;
        for (int j = 0; j < kAbreast; ++j)
          group.out[j] = column + j < last ? line + (column + j) * channels : unused.of<float>(thread);
        listPointers(group, pointers.of<const float*>(thread), conv, start, zeros.data());
        (width.stride == 2 ? sumTaps<2> : sumTaps<1>)(group);
      }
      if (conv.epilogue != nullptr && bounds == nullptr)
        conv.epilogue->finish(line + first * channels, channels, last - first, channels, thread);
    }
  });
}

SMOLDER_SETUP void depthwiseWeightGradient(const Convolution& conv, float* gradient) {
  constexpr int kTapsAtOnce = 3;
  const Window& window = conv.window;
  const int channels = conv.groups;
  const int taps = window.product(&Axis::kernel);
  const int width = window.axes[2].output;
  const int lines = window.axes[0].output * window.axes[1].output;
  const Pitches pitches = densePitches(window.each(&Axis::input), channels);
  const Pitches steps = scaled(pitches, window, &Axis::stride);
  const Scratch<int> offsets(uint64_t{1} * taps + lines);
  listOffsets(offsets.data(), window.each(&Axis::kernel), scaled(pitches, window, &Axis::dilation));
  listOffsets(&offsets[taps], window.each(&Axis::output).with(2, 1), steps);
  const int parts = gradientParts(conv);
  parallelFor(parts, int64_t{conv.pixels()} / parts * taps * channels / 4, [&](int begin, int end, int) {
    for (int part = begin; part < end; ++part) {
      float* sums = gradient + part * taps * channels;
      std::memset(sums, 0, sizeof(float) * taps * channels);
      const Span mine = partOf(conv.batch * lines, part, parts);
      for (int line = mine.begin; line < mine.end; ++line) {
        const float* in = static_cast<const float*>(conv.in) +
                          line / lines * window.axes[0].input * pitches.of[0] + offsets[taps + line % lines];
        const float* cotangent = static_cast<float*>(conv.out) + line * width * channels;
        for (int c = 0; c < channels; c += 4) {
          for (int tap = 0; tap < taps; tap += kTapsAtOnce) {
            const float* from[kTapsAtOnce];
            F32 totals[kTapsAtOnce] = {};
            SMOLDER_EACH(j, kTapsAtOnce) from[j] = in + c + offsets[std::min(tap + j, taps - 1)];
            for (int w = 0, step = steps.of[2]; w < width; ++w) {
              const F32 g = load(cotangent + w * channels + c);
              SMOLDER_EACH(j, kTapsAtOnce) totals[j] = madd(load(from[j] + w * step), g, totals[j]);
            }
            SMOLDER_EACH(j, kTapsAtOnce) {
              float* sum = sums + (tap + j) * channels + c;
              if (tap + j < taps) storeFirst(sum, load(sum) + totals[j], channels - c);
            }
          }
        }
      }
    }
  });
}

}  // namespace smolder::kernels
