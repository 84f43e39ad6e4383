#include "kernels/norm/norms.h"

#include <array>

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
    const Pair<double> sums = sumPairs<T>(length, [&](auto at) SMOLDER_BODY {
      const Vec<T> distance = at(x) - origin;
      return Pair{distance, distance * distance};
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

template <class T>
void forward(const RowNorm& norm, T* out, const T* x, const T* bias) {
  const auto* weight = static_cast<const T*>(norm.weight);
  const Standardizer<T> standard = measure(norm, x);
  eachVector<T>(0, norm.rows.length, [&](auto at) SMOLDER_BODY {
    Vec<T> y = standard(at(x));
    if (weight != nullptr) y *= at(weight);
    if (bias != nullptr) y += at(bias);
    at.store(out, y);
  });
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

}  // namespace

void normalizeRows(const RowNorm& norm, void* out, const void* bias) {
  const int length = norm.rows.length;
  eachRow(norm.rows, 4, [&]<class T>(int row) {
    forward(norm, rowOf<T>(out, row, length), rowOf<T>(norm.x, row, length), static_cast<const T*>(bias));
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

void scaleChannels(const Channels& channels, void* out, const void* x, const void* center, const void* scale,
                   const void* shift) {
  const int count = channels.count;
  const bool isChannelsLast = channels.run == 1;
  const int length = isChannelsLast ? count : channels.run;
  eachRow({channels.dtype, channels.size / length, length}, 2, [=]<class T>(int row) {
    const auto scaleRow = [=](auto parameter) SMOLDER_BODY {
      const T* from = rowOf<T>(x, row, length);
      T* to = rowOf<T>(out, row, length);
      const auto [centers, scales, shifts] =
          std::array{parameter(center), parameter(scale), parameter(shift)};
      eachVector<T>(0, length, [&](auto at) SMOLDER_BODY {
        at.store(to, madd(at(from) - at(centers), at(scales), at(shifts)));
      });
    };
    if (isChannelsLast) return scaleRow([](const void* values) { return static_cast<const T*>(values); });
    scaleRow([=](const void* values) { return splat(static_cast<const T*>(values)[row % count]); });
  });
}

}  // namespace smolder::kernels
