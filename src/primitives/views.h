// Views and copies for setting a kernel up. Nothing here is checked, and no result is recorded for gradients.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// `count` positions of a dim, from `start` on and `step` apart.
Tensor slicedView(const Tensor& x, int dim, int start, int count, int step = 1);

/// The groups of a quantized tensor follow their dim.
Tensor permutedView(const Tensor& x, const Dims& order);

/// Swaps the last two dims.
Tensor transposedView(const Tensor& x);

/// `x`, or a copy if it is not dense with its dims lying in `order`, outermost first.
Tensor denseIn(const Tensor& x, const Dims& order);
Tensor rowMajor(const Tensor& x);

/// A view in another shape, of a copy if the elements have to move.
Tensor reshaped(const Tensor& x, const Dims& shape);

}  // namespace smolder::ops
