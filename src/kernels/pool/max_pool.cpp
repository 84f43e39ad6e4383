#include "kernels/pool/max_pool.h"

#include <cstring>

#include "kernels/conv/stencil.h"
#include "kernels/pool/line_maxima.h"
#include "kernels/pool/pixel_maxima.h"
#include "kernels/pool/separable_pool.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

/// The position of a window's winner. `in` is one channel, with its pixels `step` apart.
template <class T>
int winnerOf(const T* in, int step, const Window& window, const Axis::Reach* reaches) {
  const auto& [depth, height, width] = window.axes;
  int winner = -1;
  T best{};
  for (int d = 0; d < reaches[0].count; ++d) {
    for (int h = 0; h < reaches[1].count; ++h) {
      const int row =
          (reaches[0].first + d * depth.dilation) * height.input + reaches[1].first + h * height.dilation;
      int position = row * width.input + reaches[2].first;
      for (int w = 0; w < reaches[2].count; ++w, position += width.dilation) {
        const T value = in[position * step];
        if (value != value) return position;
        if (winner >= 0 && value <= best) continue;
        best = value;
        winner = position;
      }
    }
  }
  return winner;
}

template <class T>
void poolPixel(const Pooling& pooling, int image, int pixel, const Axis::Reach* reaches) {
  const int channels = pooling.channels;
  const T* in = static_cast<T*>(pooling.whole) + image * pooling.window.product(&Axis::input) * channels;
  for (int c = 0; c < channels; ++c) {
    const int winner = winnerOf(in + c, channels, pooling.window, reaches);
    static_cast<T*>(pooling.pooled)[pixel * channels + c] = in[winner * channels + c];
    if (pooling.indices != nullptr) pooling.indices[pixel * channels + c] = winner;
  }
}

SMOLDER_SETUP void poolExactly(const Pooling& pooling) {
  const Window& window = pooling.window;
  const auto pool = pooling.dtype == DType::Float32   ? poolPixel<float>
                    : pooling.dtype == DType::Float64 ? poolPixel<double>
                                                      : poolPixel<int64_t>;
  const int outputs = window.product(&Axis::output);
  const int64_t cycles = int64_t{pooling.channels} * (window.product(&Axis::input) / outputs * 4 + 40);
  parallelFor(pooling.images * outputs, cycles, [&](int begin, int end, int) {
    for (int pixel = begin; pixel < end; ++pixel) {
      Axis::Reach reaches[kAxes];
      int rest = pixel;
      for (int a = kAxes - 1; a >= 0; rest /= window.axes[a--].output)
        reaches[a] = window.axes[a].reach(rest % window.axes[a].output);
      pool(pooling, rest, pixel, reaches);
    }
  });
}

bool holdsNan(const float* values, int count) {
  for (int i = 0; i < count; i += 4) {
    const simd::F32 four = simd::load(values + i);
    if (simd::any((four != four) & (simd::I32{0, 1, 2, 3} < count - i))) return true;
  }
  return false;
}

SMOLDER_SETUP bool poolQuickly(const Pooling& pooling) {
  const Window& window = pooling.window;
  if (pooling.indices == nullptr) {
    // Infinities raise a false alarm, which must not cost the exact method.
    const auto pool = suitsPixelMaxima(pooling)  ? poolPixelMaxima
                      : suitsLineMaxima(pooling) ? poolLineMaxima
                                                 : poolMaxima;
    return pool(pooling) || !holdsNan(static_cast<float*>(pooling.whole),
                                      pooling.images * pooling.channels * window.product(&Axis::input));
  }
  const Axis& width = window.axes[2];
  // Along a plane, a few long windows would leave the lanes idle.
  if (pooling.channels == 1 && width.kernel >= 8 && (width.output < 4 || width.stride > 16)) return false;
  return !window.each(&Axis::kernel).contains(0) && suitsStencil(window, pooling.channels) &&
         runStencil({window, pooling.images, pooling.channels, static_cast<float*>(pooling.whole),
                     static_cast<float*>(pooling.pooled), pooling.indices});
}

template <class T, bool Spreads>
void moveImage(const Pooling& pooling, int image) {
  const int channels = pooling.channels;
  const int wholeSize = pooling.window.product(&Axis::input) * channels;
  const int pooledSize = pooling.window.product(&Axis::output) * channels;
  T* whole = static_cast<T*>(pooling.whole) + image * wholeSize;
  T* pooled = static_cast<T*>(pooling.pooled) + image * pooledSize;
  const int32_t* indices = pooling.indices + image * pooledSize;
  if (Spreads) std::memset(whole, 0, wholeSize * sizeof(T));
  for (int i = 0, c = 0; i < pooledSize; ++i, c = c + 1 == channels ? 0 : c + 1) {
    T& element = whole[indices[i] * channels + c];
    if (Spreads) {
      element += pooled[i];
    } else {
      pooled[i] = element;
    }
  }
}

void forImages(const Pooling& pooling, void (*move)(const Pooling&, int)) {
  const int64_t cycles = int64_t{3} * pooling.window.product(&Axis::output) * pooling.channels;
  parallelFor(pooling.images, cycles, [&](int begin, int end, int) {
    for (int image = begin; image < end; ++image) move(pooling, image);
  });
}

}  // namespace

void maxPool(const Pooling& pooling) {
  if (pooling.dtype != DType::Float32 || !poolQuickly(pooling)) poolExactly(pooling);
}

void pickPooled(const Pooling& pooling) {
  forImages(pooling, pooling.dtype == DType::Float32 ? moveImage<float, false> : moveImage<double, false>);
}

void spreadPooled(const Pooling& pooling) {
  forImages(pooling, pooling.dtype == DType::Float32 ? moveImage<float, true> : moveImage<double, true>);
}

}  // namespace smolder::kernels
