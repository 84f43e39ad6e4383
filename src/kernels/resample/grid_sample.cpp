#include "kernels/resample/grid_sample.h"

#include "kernels/resample/cubic.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Points are worked on four at a time.
constexpr int kPoints = 4;
constexpr int kMostTaps = 4;
constexpr int kMostTerms = 16;

template <class T>
using Four [[gnu::vector_size(kPoints * sizeof(T))]] = T;

/// The weights of the taps along one axis, as polynomials in the point's distance past the last pixel.
template <class T>
struct Weights {
  int taps;
  T powers[kMostTaps][4];
};

/// Tap i of the cubic filter is `|i - 1 - t|` away. Differentiating then shifts the powers down.
template <class T>
SMOLDER_SETUP Weights<T> weightsOf(GridMode mode, int order) {
  constexpr T kA = kCubicSlope;
  static constexpr Weights<T> kWeights[] = {
      {2, {{1, -1}, {0, 1}}},
      {1, {{1}}},
      {4, {{0, kA, -2 * kA, kA}, {1, 0, -kA - 3, kA + 2}, {0, -kA, 2 * kA + 3, -kA - 2}, {0, 0, kA, -kA}}}};
  Weights<T> weights = kWeights[static_cast<int>(mode)];
  for (int i = 0; i < order * kMostTaps; ++i) {
    T* powers = weights.powers[i % kMostTaps];
    for (int k = 0; k < 4; ++k) powers[k] = k < 3 ? powers[k + 1] * (k + 1) : 0;
  }
  return weights;
}

/// Brings positions inside, unless the padding is zeros. `slope` follows the derivative of that.
template <class T>
SMOLDER_INLINE void bringInside(Four<T>& position, Four<T>& slope, const GridFilter& filter, T size) {
  if (filter.padding == GridPadding::Zeros) return;
  if (filter.padding == GridPadding::Reflection) {
    const T edge = filter.alignsCorners ? 0 : -0.5;
    const T period = 2 * (filter.alignsCorners ? size - 1 : size);
    const Four<T> folded = position - edge - nearest((position - edge) / period) * period;
    slope = folded < 0 ? -slope : slope;
    position = abs(folded) + edge;
  }
  slope = position > 0 && position < size - 1 ? slope : 0;
  position = position > 0 ? position : 0;
  position = position < size - 1 ? position : size - 1;
}

/// The pixels that four points read. An offset is negative where the pixel is padding.
template <class T>
struct Terms {
  int count;
  I32 offsets[kMostTerms];
  Four<T> weights[kMostTerms];
};

/// Multiplies the terms so far by the taps along one more axis.
template <class T>
SMOLDER_INLINE void addAxis(Terms<T>& terms, Four<T> coordinate, const GridFilter& filter, int axis,
                            const Weights<T>& weights, int pitch) {
  const T size = filter.sizes[axis];
  const T half = (filter.alignsCorners ? size - 1 : size) / 2;
  Four<T> position = (coordinate + 1) * half - T(filter.alignsCorners ? 0 : 0.5);
  Four<T> slope = half - Four<T>{};
  const bool isCubic = filter.mode == GridMode::Cubic;
  if (!isCubic) bringInside<T>(position, slope, filter, size);
  const bool isNearest = filter.mode == GridMode::Nearest;
  const Four<T> base = isNearest ? nearest(position) : __builtin_elementwise_floor(position);
  const Four<T> t = isNearest ? Four<T>{} : position - base;
  for (int tap = weights.taps - 1; tap >= 0; --tap) {
    const T* powers = weights.powers[tap];
    Four<T> weight =
        (isCubic ? (powers[3] * t + powers[2]) * t + powers[1] : powers[1] - Four<T>{}) * t + powers[0];
    for (int i = 0; i < filter.orders[axis]; ++i) weight *= slope;
    Four<T> pixel = base + T(tap - isCubic);
    if (Four<T> unused{}; isCubic) bringInside<T>(pixel, unused, filter, size);
    const I32 index = convert<I32>(pixel >= 0 && pixel < size ? pixel : -1);
    for (int i = 0; i < terms.count; ++i) {
      terms.offsets[tap * terms.count + i] =
          (terms.offsets[i] + index * pitch) | ((terms.offsets[i] | index) >> 31);
      terms.weights[tap * terms.count + i] = terms.weights[i] * weight;
    }
  }
  terms.count *= weights.taps;
}

template <class T>
void samplePoints(const GridSampling& sampling, bool isTransposed, int image, Span points) {
  const GridFilter& filter = sampling.filter;
  const int dims = filter.sizes.size();
  const int channels = sampling.channels;
  Weights<T> weights[kAxes];
  for (int a = 0; a < dims; ++a) weights[a] = weightsOf<T>(filter.mode, filter.orders[a]);
  T* pixels = static_cast<T*>(sampling.images) + image * elementCount(filter.sizes) * channels;
  for (int first = points.begin; first < points.end; first += kPoints) {
    const int count = std::min(kPoints, points.end - first);
    const T* grid = static_cast<const T*>(sampling.grid) + (image * sampling.points + first) * dims;
    Terms<T> terms;
    terms.count = 1;
    terms.offsets[0] = I32{};
    terms.weights[0] = 1 - Four<T>{};
    for (int a = 0, pitch = channels; a < dims; pitch *= filter.sizes[a++]) {
      const auto at = [&](int point) { return grid[std::min(point, count - 1) * dims + a]; };
      addAxis<T>(terms, Four<T>{at(0), at(1), at(2), at(3)}, filter, a, weights[a], pitch);
    }
    for (int point = 0; point < count; ++point) {
      T* sample = static_cast<T*>(sampling.samples) + (image * sampling.points + first + point) * channels;
      const int32_t* offsets = reinterpret_cast<const int32_t*>(terms.offsets) + point;
      const T* factors = reinterpret_cast<const T*>(terms.weights) + point;
      for (int c = 0; c < channels; c += kLanes<T>) {
        if (isTransposed) {
          for (int i = 0; i < terms.count * kPoints; i += kPoints) {
            if (offsets[i] < 0) continue;
            T* pixel = pixels + offsets[i] + c;
            storeFirst(pixel, madd(load(sample + c), splat(factors[i]), load(pixel)), channels - c);
          }
          continue;
        }
        // The padding is multiplied too, so that a point which is not finite gives NaN.
        static constexpr T kZeros[kLanes<T>] = {};
        Vec<T> sum{};
        for (int i = 0; i < terms.count * kPoints; i += kPoints)
          sum = madd(load(offsets[i] < 0 ? kZeros : pixels + offsets[i] + c), splat(factors[i]), sum);
        storeFirst(sample + c, sum, channels - c);
      }
    }
  }
}

}  // namespace

SMOLDER_SETUP void sampleGrid(const GridSampling& sampling, bool isTransposed) {
  const auto run = sampling.dtype == DType::Float32 ? samplePoints<float> : samplePoints<double>;
  // Points of one image may add to the same pixel, so the transpose keeps them on one thread.
  const int block = isTransposed ? sampling.points : 1024;
  const int blocks = ceilDiv(sampling.points, block);
  const int64_t cycles = int64_t{std::min(block, sampling.points)} * (30 + 2 * sampling.channels);
  parallelFor(sampling.batch * blocks, cycles, [&](int begin, int end, int) {
    for (int task = begin; task < end; ++task) {
      const int first = task % blocks * block;
      run(sampling, isTransposed, task / blocks, {first, first + std::min(block, sampling.points - first)});
    }
  });
}

}  // namespace smolder::kernels
