#pragma once

#include <optional>
#include <span>

#include "kernels/resample/grid_sample.h"
#include "tensor/tensor.h"

namespace smolder::ops {

enum class Interpolation : uint8_t { Nearest, NearestExact, Area, Linear, Bilinear, Trilinear, Bicubic };

/// Without a `size`, `factors` has one value, or one for each spatial dim.
Tensor interpolate(const Tensor& x, const std::optional<Dims>& size, std::span<const double> factors,
                   Interpolation mode, bool alignsCorners, bool antialiases);

Tensor gridSample(const Tensor& x, const Tensor& grid, kernels::GridMode mode, kernels::GridPadding padding,
                  bool alignsCorners);

}  // namespace smolder::ops
