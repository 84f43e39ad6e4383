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

/// Each new position of `dim` is a weighted sum of old ones. `positions` (int32, in range) and `weights`
/// (float64) are row-major [outputs, taps]. `x` is float32 or float64, and not empty. Nothing is checked.
Tensor resampleDim(const Tensor& x, int dim, const Tensor& positions, const Tensor& weights);
Tensor gridSample(const Tensor& x, const Tensor& grid, kernels::GridMode mode, kernels::GridPadding padding,
                  bool alignsCorners);

}  // namespace smolder::ops
