#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor softmax(const Tensor& x, int dim);
Tensor logSoftmax(const Tensor& x, int dim);

}  // namespace smolder::ops
