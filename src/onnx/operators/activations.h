// Activations with parameters, which the recurrent operators and fused convolutions name too.
#pragma once

#include "tensor/tensor.h"

namespace smolder::onnx {

/// `alpha * x + beta`, clamped to [0, 1].
Tensor hardSigmoidWith(const Tensor& x, double alpha, double beta);
Tensor thresholdedRelu(const Tensor& x, double alpha);

}  // namespace smolder::onnx
