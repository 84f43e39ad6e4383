// Tensors made from a few numbers.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// `value` is a weak scalar.
Tensor full(const Dims& shape, const Tensor& value, DType dtype);
Tensor zeros(const Dims& shape, DType dtype);
Tensor eye(int rows, int cols, DType dtype);
Tensor arange(double start, double end, double step, DType dtype);
/// 0, 1, ..., `count` - 1 in int32.
Tensor iota(int count);
Tensor linspace(double start, double end, int count, DType dtype);

}  // namespace smolder::ops
