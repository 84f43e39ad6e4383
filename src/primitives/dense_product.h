// Runs the dense matrix product over tensors. Nothing here is checked, or recorded for gradients.
#pragma once

#include "kernels/gemm/gemm.h"
#include "primitives/result_hook.h"

namespace smolder::ops {

/// Runs a product whose right-hand factor is `b`, with the panels that are kept of that, if any.
void runProduct(kernels::Product product, const Tensor& b, const kernels::Batch& batch = {});

/// The last two dims of a tensor.
kernels::Matrix matrixOf(const Tensor& x);

/// `x` in `dtype`, with its last dim contiguous. It is copied only if it must be.
Tensor withContiguousRows(const Tensor& x, DType dtype);

/// A new tensor with its last dim contiguous, and the others in the memory order of `model`.
Tensor emptyRowsLike(const Tensor& model, const Dims& shape, DType dtype);

/// `a` and `b` have rank 2 or more, and leading dims that broadcast. `bias` is missing, or has one value
/// for each column. The result is row-major.
Tensor denseProduct(const Tensor& a, const Tensor& b, const Tensor& bias, DType dtype,
                    ResultHook* hook = nullptr);

/// Writes a matrix of float32 or half floats to row-major float32 `panels`, as `kernels::storePanels` does.
void packInto(const Tensor& panels, const Tensor& matrix);

/// The first `cols` columns of float32 `a` times such panels, whose first dim is the depth. They may also be
/// of finite half floats.
Tensor panelProduct(const Tensor& a, const Tensor& panels, int cols, const Tensor& bias, ResultHook* hook);

}  // namespace smolder::ops
