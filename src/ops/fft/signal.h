// Fourier transforms of real signals. A complex number is a pair in a last dim of 2.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

/// `dim` is cut or padded with zeros to `length` first.
Tensor rfft(const Tensor& x, std::optional<int> length, int dim);
/// `dim` does not count the last dim.
Tensor irfft(const Tensor& bins, std::optional<int> length, int dim);
/// `window` may be missing.
Tensor stft(const Tensor& x, int length, std::optional<int> hop, const Tensor& window, bool isCentered);

}  // namespace smolder::ops
