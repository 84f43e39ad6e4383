#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// Einstein summation in PyTorch's notation, as a chain of batched matrix products, the cheapest first.
/// Operands may be quantized.
Tensor einsum(const char* equation, const Tensors& operands);

}  // namespace smolder::ops
