// Products of matrices and vectors.
#pragma once

#include "kernels/quant/grid.h"
#include "tensor/tensor.h"

namespace smolder::ops {

Tensor matmul(const Tensor& a, const Tensor& b);
/// `x` times the transpose of `weight`, plus `bias`, which may be missing.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
/// The same for `x` rounded to a grid, if there is one. `x` is then float32 and not tracked, and `weight` is
/// quantized.
Tensor linearOnGrid(const Tensor& x, const Tensor& weight, const Tensor& bias, const kernels::Grid& grid);
Tensor dot(const Tensor& a, const Tensor& b);
Tensor outer(const Tensor& a, const Tensor& b);

}  // namespace smolder::ops
