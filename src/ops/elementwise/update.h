// The fused step of the elementwise optimizers. It is not recorded for gradients.
#pragma once

#include <span>

#include "kernels/elementwise/update.h"
#include "tensor/tensor.h"

namespace smolder::ops {

/// `arrays` follows `kernels::UpdateArray`, with missing tensors for unused state, and `factors` follows
/// `kernels::UpdateFactors`. All tensors have one shape. Gives the new value of each array that is there.
Tensors update(kernels::UpdateRule rule, const Tensor& gradient, const Tensors& arrays,
               std::span<const double> factors);

}  // namespace smolder::ops
