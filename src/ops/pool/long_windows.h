// Pooling by windows that overlap a great deal, such as a moving average, in time that does not grow with
// them.
#pragma once

#include "kernels/window.h"
#include "tensor/tensor.h"

namespace smolder::ops {

bool hasLongAxis(const kernels::Window& window);

/// The sums or maxima of a float volume along its long axes. Those axes of `window` are left with nothing to
/// do.
Tensor foldLongAxes(const Tensor& volume, kernels::Window& window, bool isMax);

}  // namespace smolder::ops
