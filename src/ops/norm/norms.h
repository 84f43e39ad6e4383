// Normalization layers. Any weight or bias may be missing.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// Over the last dim.
Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps);

/// Dim 1 holds the channels.
Tensor groupNorm(const Tensor& x, int groups, const Tensor& weight, const Tensor& bias, double eps);
/// Gradients reach the mean and the variance too.
Tensor batchNorm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight,
                 const Tensor& bias, double eps);
/// By the batch's own statistics, as in training. Gives the result, and the mean and the biased variance,
/// which have no gradient.
Tensors batchNormByBatch(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);

}  // namespace smolder::ops
