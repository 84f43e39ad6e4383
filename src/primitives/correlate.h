// Picks and runs the kernel of a convolution over volumes. Nothing here is checked, or recorded for
// gradients.
#pragma once

#include "kernels/quant/grid.h"
#include "primitives/result_hook.h"
#include "primitives/volume.h"

namespace smolder::ops {

/// `x` is float32 or float64, and `bias` is missing or of that dtype. `filters` is a view of shape
/// [groups, outputs, inputs, depth, height, width], of any dtype; if that is quantized, `QuantizedWeights`
/// accepts each group. With a grid, `x` is float32 and is rounded to that first.
Tensor correlate(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                 ResultHook* hook = nullptr, const kernels::Grid& grid = {});

/// The transpose of that in `x`, plus a bias: from the window's outputs to its inputs.
Tensor correlateBack(const Tensor& y, const Tensor& filters, const Tensor& bias, const Window& window,
                     ResultHook* hook = nullptr);

/// The order in memory of what `correlate` or `correlateBack` gives. It reads no elements.
Dims correlateOrder(const Tensor& x, const Tensor& filters, const Window& window, bool isBack = false);

/// Its transpose in the filters, as [groups * outputs, inputs, depth, height, width].
Tensor correlateFilters(const Tensor& x, const Tensor& y, int groups, const Window& window);

}  // namespace smolder::ops
