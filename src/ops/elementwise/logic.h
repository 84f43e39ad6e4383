#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// Any dtype; all but zero is true.
Tensor logicalAnd(const Tensor& a, const Tensor& b);
Tensor logicalOr(const Tensor& a, const Tensor& b);
Tensor logicalXor(const Tensor& a, const Tensor& b);
Tensor logicalNot(const Tensor& x);

Tensor bitwiseAnd(const Tensor& a, const Tensor& b);
Tensor bitwiseOr(const Tensor& a, const Tensor& b);
Tensor bitwiseXor(const Tensor& a, const Tensor& b);
Tensor bitwiseNot(const Tensor& x);
Tensor shiftLeft(const Tensor& x, const Tensor& count);
Tensor shiftRight(const Tensor& x, const Tensor& count);

}  // namespace smolder::ops
