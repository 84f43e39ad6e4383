// Fourier transforms. A complex number is a pair in a last dim of 2, which no transform's `dim` counts.
#pragma once

#include <optional>

#include "ops/shape/join.h"

namespace smolder::ops {

/// `dim` is cut or padded with zeros to fit `length` first. Unless it `isComplex`, the signal is real.
Tensor fourier(const Tensor& x, std::optional<int> length, int dim, bool isComplex, bool isBackward);
/// Over the last two dims, whose lengths `size` may give.
Tensor fourier2(const Tensor& x, const std::optional<Dims>& size, bool isComplex, bool isBackward);

inline Tensor fft(const Tensor& x, std::optional<int> length, int dim) {
  return fourier(x, length, dim, true, false);
}
inline Tensor ifft(const Tensor& bins, std::optional<int> length, int dim) {
  return fourier(bins, length, dim, true, true);
}
inline Tensor rfft(const Tensor& x, std::optional<int> length, int dim) {
  return fourier(x, length, dim, false, false);
}
inline Tensor irfft(const Tensor& bins, std::optional<int> length, int dim) {
  return fourier(bins, length, dim, false, true);
}

/// Moves the zero frequency to the middle of `dims`, or back.
Tensor fftShift(const Tensor& x, const std::optional<Dims>& dims, bool isInverse);

/// `window` may be missing. One shorter than `length` is centered.
Tensor stft(const Tensor& x, int length, std::optional<int> hop, const Tensor& window, bool isCentered,
            PadMode padMode = PadMode::Reflect);
Tensor istft(const Tensor& bins, int length, std::optional<int> hop, const Tensor& window, bool isCentered,
             std::optional<int> samples);

}  // namespace smolder::ops
