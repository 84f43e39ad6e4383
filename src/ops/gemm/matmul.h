// Products of matrices and vectors.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor matmul(const Tensor& a, const Tensor& b);
/// `x` times the transpose of `weight`, plus `bias`, which may be missing.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
Tensor dot(const Tensor& a, const Tensor& b);
Tensor outer(const Tensor& a, const Tensor& b);

}  // namespace smolder::ops
