#include "kernels/pool/pixel_maxima.h"

#include "kernels/gemm/vectors.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kVectors = 4;
constexpr int kChannels = kVectors * kLanes<float>;
constexpr int kMostTaps = 64;
/// Where windows overlap by more, or overlap along the height, to fold in steps is quicker.
constexpr int kMostOverlap = 12;
/// Threads share a long line out in pieces.
constexpr int kPieceLength = 256;

/// The maxima of `count` windows that lie `step` floats apart. The first tap is at `in`, and the others at
/// the offsets from it. Tells whether it may have met a NaN.
[[gnu::noinline]] bool foldPixels(float* out, const float* in, int channels, int count, int step,
                                  const int* offsets, const int* end) {
  F32 witness{};
  for (; count > 0; --count, out += channels, in += step) {
    for (int next = 0; next < channels; next += kChannels) {
      const int c = std::min(next, channels - kChannels);
      const float* from = in + c;
      F32 best[kVectors];
      SMOLDER_EACH(v, kVectors) best[v] = load(from + 4 * v);
      // Products keep a NaN, and run on units that the maxima leave idle.
      F32 products[] = {best[0] * best[1], best[2] * best[3]};
      for (const int* offset = offsets; offset != end; ++offset) {
        const float* tap = from + *offset;
        F32 x[kVectors];
        SMOLDER_EACH(v, kVectors) x[v] = load(tap + 4 * v);
        SMOLDER_EACH(v, kVectors) best[v] = fastMax(best[v], x[v]);
        SMOLDER_EACH(i, 2) products[i] = madd(x[2 * i], x[2 * i + 1], products[i]);
      }
      witness = madd(products[0], products[1], witness);
      SMOLDER_EACH(v, kVectors) store(out + c + 4 * v, best[v]);
    }
  }
  return any(witness != witness);
}

/// `in` is the first of a window's `rows`, and `out` the line of results.
SMOLDER_SETUP bool foldLine(float* out, const float* in, const Pooling& pooling, int rows, Span outputs) {
  const auto& [depth, height, width] = pooling.window.axes;
  const int channels = pooling.channels;
  const Span inside =
      stepsInside(-width.padding, width.stride, outputs.end, width.input - width.extent(1) + 1);
  bool isSuspect = false;
  for (int i = outputs.begin, count = 1; i < outputs.end; i += count) {
    const Axis::Reach reach = width.reach(i);
    count = inside.contains(i) ? inside.end - i : 1;
    int offsets[kMostTaps];
    int* end = offsets;
    for (int row = 0; row < rows; ++row)
      for (int tap = 0; tap < reach.count; ++tap)
        *end++ = (row * height.dilation * width.input + tap * width.dilation) * channels;
    isSuspect |= foldPixels(out + i * channels, in + reach.first * channels, channels, count,
                            width.stride * channels, offsets + 1, end);
  }
  return isSuspect;
}

}  // namespace

SMOLDER_SETUP bool suitsPixelMaxima(const Pooling& pooling) {
  const auto& [depth, height, width] = pooling.window.axes;
  const int64_t taps = int64_t{height.kernel} * width.kernel;
  const bool overlapsLittle = height.kernel <= height.stride &&
                              (width.kernel <= int64_t{kMostOverlap} * width.stride || width.output <= 4);
  return pooling.channels >= kChannels && Window{{depth}}.isPointwise() && taps > 0 && taps <= kMostTaps &&
         overlapsLittle;
}

SMOLDER_SETUP bool poolPixelMaxima(const Pooling& pooling) {
  const Axis& height = pooling.window.axes[1];
  const Axis& width = pooling.window.axes[2];
  const int channels = pooling.channels;
  const int lines = pooling.images * pooling.window.axes[0].input * height.output;
  const int pieces = ceilDiv(width.output, kPieceLength);
  const int64_t cycles =
      int64_t{std::min(width.output, kPieceLength)} * channels * height.kernel * width.kernel / 8;
  bool isTrusted = true;
  parallelFor(lines * pieces, cycles + 20, [&](int begin, int end, int /*thread*/) {
    for (int task = begin; task < end; ++task) {
      const int line = task / pieces;
      const int first = task % pieces * kPieceLength;
      const Axis::Reach rows = height.reach(line % height.output);
      const int top = line / height.output * height.input + rows.first;
      if (foldLine(static_cast<float*>(pooling.pooled) + line * width.output * channels,
                   static_cast<const float*>(pooling.whole) + top * width.input * channels, pooling,
                   rows.count, {first, std::min(first + kPieceLength, width.output)}))
        isTrusted = false;
    }
  });
  return isTrusted;
}

}  // namespace smolder::kernels
