// Products with a quantized factor. Nothing here is checked, or recorded for gradients.
#pragma once

#include "primitives/integer_weights.h"
#include "primitives/result_hook.h"

namespace smolder::ops {

/// As `denseProduct`, where either factor or both are quantized. Gives float32, or float64 beside one. With a
/// grid, `a` is float32 and is rounded to that first.
Tensor quantizedProduct(const Tensor& a, const Tensor& b, const Tensor& bias, ResultHook* hook = nullptr,
                        const Grid& grid = {});

}  // namespace smolder::ops
