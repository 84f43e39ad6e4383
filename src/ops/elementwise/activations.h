#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor relu(const Tensor& x);
Tensor leakyRelu(const Tensor& x, double slope);
/// One slope, or one for each position of dim 1.
Tensor prelu(const Tensor& x, const Tensor& slopes);
Tensor elu(const Tensor& x, double alpha);
Tensor selu(const Tensor& x);
Tensor gelu(const Tensor& x, bool usesTanh);
Tensor silu(const Tensor& x);
Tensor mish(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor logSigmoid(const Tensor& x);
Tensor softplus(const Tensor& x, double beta);
Tensor softsign(const Tensor& x);
Tensor hardSigmoid(const Tensor& x);
Tensor hardSwish(const Tensor& x);
Tensor glu(const Tensor& x, int dim);

}  // namespace smolder::ops
