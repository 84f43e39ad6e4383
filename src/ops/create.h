// Tensors made from a few numbers.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// `value` is a weak scalar.
Tensor full(const Dims& shape, const Tensor& value, DType dtype);
Tensor zeros(const Dims& shape, DType dtype);

}  // namespace smolder::ops
