// Random tensors. The core keeps no generator: each call is given the stream of bits to draw from.
#pragma once

#include <span>

#include "tensor/tensor.h"

namespace smolder::ops {

/// A seed, and the number of this draw.
using Stream = std::span<const double>;

Tensor rand(Stream stream, const Dims& shape, double low, double high, DType dtype);
Tensor randn(Stream stream, const Dims& shape, double mean, double deviation, DType dtype);
Tensor randint(Stream stream, const Dims& shape, double low, double high);
Tensor randperm(Stream stream, int count);

Tensor bernoulli(Stream stream, const Tensor& chances);
Tensor multinomial(Stream stream, const Tensor& weights, int count, bool replaces);
Tensor dropout(Stream stream, const Tensor& x, double chance);

}  // namespace smolder::ops
