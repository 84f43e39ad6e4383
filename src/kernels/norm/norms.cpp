#include "kernels/norm/norms.h"

#include <algorithm>
#include <array>

#include "kernels/elementwise/map_op.h"
#include "kernels/gemm/vectors.h"
#include "kernels/row_loops.h"
#include "runtime/dims.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Takes a row to mean 0 and variance 1. The mean is in two parts, since a large one has too few bits.
template <class T>
struct Standardizer {
  T origin;
  T scale;
  T offset;

  SMOLDER_INLINE Vec<T> operator()(Vec<T> x) const { return madd(x - origin, splat(scale), splat(offset)); }
};

/// One pass gives the moments about an origin. The variance is their difference, which is accurate only if
/// the origin is within a deviation of the mean; if it was not, the pass is repeated from the mean.
template <class T>
[[gnu::noinline]] Standardizer<T> measure(const RowNorm& norm, const T* x) {
  constexpr int kMostPasses = 3;
  const int length = norm.rows.length;
  T origin = 0;
  for (int pass = 1;; ++pass) {
    // The first pass takes four vectors a step, so that each addition need not wait for the one before.
    const int quick = sizeof(T) == 4 && pass == 1 ? length & -16 : 0;
    Pair<double> sums = sumPairs<T>(length - quick, [&](auto at) SMOLDER_BODY {
      const Vec<T> distance = at(x + quick) - origin;
      return Pair{distance, distance * distance};
    });
    eachRun(quick, [&](int begin, int end) SMOLDER_BODY {
      Vec<T> total{}, squares{};
      for (const T* at = x + begin; at < x + end; at += 16) {
        const Vec<T> a = load(at), b = load(at + 4), c = load(at + 8), d = load(at + 12);
        total += (a + b) + (c + d);
        squares += madd(a, a, madd(b, b, madd(c, c, d * d)));
      }
      sums = {sums.first + totalOf(total), sums.second + totalOf(squares)};
    });
    const double mean = norm.isCentered ? sums.first / length : 0;
    const double variance = sums.second / length - mean * mean;
    if (!norm.isCentered || (mean * mean <= variance && variance < kInfinity) || pass == kMostPasses) {
      const double scale = 1 / __builtin_sqrt((variance < 0 ? 0 : variance) + norm.eps);
      return {origin, static_cast<T>(scale), static_cast<T>(-mean * scale)};
    }
    origin += mean;
  }
}

/// Rows that are measured before the first is written, so that their square roots and divisions overlap.
constexpr int kRowsTogether = 4;

template <class T>
void forward(const RowNorm& norm, T* out, const T* x, const T* bias, int rows) {
  const auto* weight = static_cast<const T*>(norm.weight);
  const int length = norm.rows.length;
  Standardizer<T> standards[kRowsTogether];
  for (int row = 0; row < rows; ++row) standards[row] = measure(norm, x + row * length);
  for (int row = 0; row < rows; ++row, x += length, out += length) {
    const Standardizer<T> standard = standards[row];
    int i = 0;
    for (; sizeof(T) == 4 && weight != nullptr && bias != nullptr && i + 8 <= length; i += 8) {
      SMOLDER_EACH(j, 2) {
        const int at = i + 4 * j;
        store(out + at, madd(standard(load(x + at)), load(weight + at), load(bias + at)));
      }
    }
    eachVector<T>(i, length, [&](auto at) SMOLDER_BODY {
      const Vec<T> y = standard(at(x));
      if (bias == nullptr) return at.store(out, weight != nullptr ? y * at(weight) : y);
      at.store(out, weight != nullptr ? madd(y, at(weight), at(bias)) : y + at(bias));
    });
  }
}

/// With y the standardized row and h = g * weight, the gradient is scale * (h - mean(h) - y mean(h y)).
template <class T>
void backward(const RowNorm& norm, T* out, T* weightSums, const T* x, const T* g) {
  const int length = norm.rows.length;
  const auto* weight = static_cast<const T*>(norm.weight);
  const Standardizer<T> standard = measure(norm, x);
  const Pair<double> sums = sumPairs<T>(length, [&](auto at) SMOLDER_BODY {
    const Vec<T> y = standard(at(x));
    const Vec<T> h = weight != nullptr ? at(g) * at(weight) : at(g);
    if (weightSums != nullptr) at.store(weightSums, madd(at(g), y, at(weightSums)));
    at.store(out, h);
    return Pair{h, h * y};
  });
  const T mean = norm.isCentered ? sums.first / length : 0;
  const T along = sums.second / length;
  eachVector<T>(0, length, [&](auto at) SMOLDER_BODY {
    at.store(out, (at(out) - madd(standard(at(x)), splat(along), splat(mean))) * standard.scale);
  });
}

/// With channels last, this many pixels are summed in their own type.
constexpr int kPixelsPerSum = 128;

template <class T>
SMOLDER_INLINE Pair<Vec<T>> channelTerms(auto at, const T* x, auto center, const T* g) {
  const Vec<T> distance = at(x) - at(center);
  const Vec<T> factor = g != nullptr ? at(g) : distance;
  return {factor, factor * distance};
}

}  // namespace

void normalizeRows(const RowNorm& norm, void* out, const void* bias) {
  const int length = norm.rows.length;
  // Those rows stay in the L1 cache until they are written.
  const int step = length <= 1024 ? kRowsTogether : 1;
  eachIndex(norm.rows.dtype, ceilDiv(norm.rows.count, step), int64_t{length} * step, [&]<class T>(int part) {
    const int row = part * step;
    forward(norm, rowOf<T>(out, row, length), rowOf<T>(norm.x, row, length), static_cast<const T*>(bias),
            std::min(step, norm.rows.count - row));
  });
}

void normalizeRowsGradient(const RowNorm& norm, void* out, void* weightSums, const void* g) {
  const int length = norm.rows.length;
  const int step = weightSums != nullptr ? kRowsPerWeightSum : 1;
  eachIndex(norm.rows.dtype, ceilDiv(norm.rows.count, step), int64_t{length} * step * 2,
            [&]<class T>(int part) {
              T* sums = weightSums != nullptr ? rowOf<T>(weightSums, part, length) : nullptr;
              for (int row = part * step; row - part * step < step && row < norm.rows.count; ++row)
                backward(norm, rowOf<T>(out, row, length), sums, rowOf<T>(norm.x, row, length),
                         rowOf<T>(g, row, length));
            });
}

const MapOp kScaleAndShift = mapOp<4, kFloat32>(
    [](F32 x, F32 center, F32 scale, F32 shift) { return madd(x - center, scale, shift); });

void scaleChannels(const Channels& channels, void* out, const ChannelScaling& scaling) {
  const int count = channels.count;
  const bool isChannelsLast = channels.run == 1;
  const int length = isChannelsLast ? count : channels.run;
  eachRow({channels.dtype, channels.size / length, length}, 2, [=]<class T>(int row) {
    const auto scaleRow = [=](auto parameter) SMOLDER_BODY {
      const T* from = rowOf<T>(scaling.x, row, length);
      const T* other = scaling.other != nullptr ? rowOf<T>(scaling.other, row, length) : nullptr;
      T* to = rowOf<T>(out, row, length);
      const auto [centers, scales, shifts, otherScales] =
          std::array{parameter(scaling.center), parameter(scaling.scale), parameter(scaling.shift),
                     parameter(other != nullptr ? scaling.otherScale : scaling.scale)};
      eachVector<T>(0, length, [&](auto at) SMOLDER_BODY {
        const Vec<T> scaled = madd(at(from) - at(centers), at(scales), at(shifts));
        at.store(to, other != nullptr ? madd(at(other), at(otherScales), scaled) : scaled);
      });
    };
    if (isChannelsLast) return scaleRow([](const void* values) { return static_cast<const T*>(values); });
    scaleRow([=](const void* values) { return splat(static_cast<const T*>(values)[row % count]); });
  });
}

int channelSumParts(const Channels& channels) {
  const int outer = channels.size / channels.count / channels.run;
  return channels.run == 1 ? ceilDiv(outer, kPixelsPerSum) : outer;
}

void sumChannels(const Channels& channels, void* sums, const void* x, const void* center, const void* g) {
  const int count = channels.count;
  const int run = channels.run;
  if (run > 1) {
    return eachRow({channels.dtype, channels.size / run, run}, 2, [=]<class T>(int row) {
      const T* from = rowOf<T>(x, row, run);
      const T* factors = g != nullptr ? rowOf<T>(g, row, run) : nullptr;
      const Vec<T> origin = splat(static_cast<const T*>(center)[row % count]);
      const Pair<double> totals =
          sumPairs<T>(run, [&](auto at) SMOLDER_BODY { return channelTerms(at, from, origin, factors); });
      T* to = rowOf<T>(sums, row / count, 2 * count) + row % count;
      to[0] = totals.first;
      to[count] = totals.second;
    });
  }
  eachIndex(channels.dtype, channelSumParts(channels), int64_t{count} * kPixelsPerSum / 2,
            [=]<class T>(int part) {
              T* firsts = rowOf<T>(sums, part, 2 * count);
              T* seconds = firsts + count;
              std::fill_n(firsts, 2 * count, 0);
              const int begin = part * kPixelsPerSum;
              const int end = begin + std::min(kPixelsPerSum, channels.size / count - begin);
              for (int pixel = begin; pixel < end; ++pixel) {
                const T* from = rowOf<T>(x, pixel, count);
                const T* factors = g != nullptr ? rowOf<T>(g, pixel, count) : nullptr;
                eachVector<T>(0, count, [&](auto at) SMOLDER_BODY {
                  const Pair<Vec<T>> terms = channelTerms(at, from, static_cast<const T*>(center), factors);
                  at.store(firsts, at(firsts) + terms.first);
                  at.store(seconds, at(seconds) + terms.second);
                });
              }
            });
}

}  // namespace smolder::kernels
