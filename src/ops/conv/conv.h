// Convolutions over the last `dims` dims. A setting has one value, or one for each of them. `padding` may
// also have two for each: {before, after} of the first dim, then of the next.
#pragma once

#include <optional>

#include "kernels/quant/grid.h"
#include "tensor/tensor.h"

namespace smolder::ops {

/// With no `padding`, the output is as large as the input.
Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
            const Dims& dilation, int groups, const std::optional<Dims>& padding);

/// The same for `x` rounded to a grid, if there is one. It is then computed in float32, and must not be
/// tracked.
Tensor convOnGrid(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
                  const Dims& dilation, int groups, const std::optional<Dims>& padding,
                  const kernels::Grid& grid);

Tensor convTranspose(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
                     const Dims& dilation, int groups, const Dims& padding, const Dims& outputPadding);

}  // namespace smolder::ops
