// The fused step of the elementwise optimizers. It is not recorded for gradients.
#pragma once

#include "kernels/elementwise/update.h"
#include "tensor/tensor.h"

namespace smolder::ops {

/// `arrays` follows `kernels::UpdateArray`, with missing tensors for unused state. All tensors have one
/// shape. Gives the new value of each array that is there, in float32 or float64.
Tensors update(kernels::UpdateRule rule, const Tensor& gradient, const Tensors& arrays,
               kernels::UpdateFactors factors);

}  // namespace smolder::ops
