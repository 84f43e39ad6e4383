#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// How losses are combined. `BatchMean` is the sum over the size of dim 0.
enum class LossReduction : uint8_t { Mean, Sum, None, BatchMean };

Tensor mseLoss(const Tensor& x, const Tensor& target, LossReduction reduction);
Tensor l1Loss(const Tensor& x, const Tensor& target, LossReduction reduction);
Tensor huberLoss(const Tensor& x, const Tensor& target, double delta, LossReduction reduction);
Tensor bceWithLogits(const Tensor& x, const Tensor& target, LossReduction reduction);
Tensor klDiv(const Tensor& x, const Tensor& target, LossReduction reduction);

/// `target` holds classes, or probabilities in the shape of `x`. `weight` may be missing.
Tensor crossEntropy(const Tensor& x, const Tensor& target, const Tensor& weight, int ignoreIndex,
                    double smoothing, LossReduction reduction);

Tensor ctcLoss(const Tensor& logProbs, const Tensor& targets, const Tensor& inputLengths,
               const Tensor& targetLengths, int blank, LossReduction reduction);

/// Combines `losses`, and rounds the result to `dtype`.
Tensor reduceLosses(const Tensor& losses, LossReduction reduction, DType dtype);

}  // namespace smolder::ops
