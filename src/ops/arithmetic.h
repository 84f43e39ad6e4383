#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor add(const Tensor& a, const Tensor& b);
Tensor sub(const Tensor& a, const Tensor& b);
Tensor mul(const Tensor& a, const Tensor& b);
/// Float division.
Tensor div(const Tensor& a, const Tensor& b);
Tensor neg(const Tensor& x);

}  // namespace smolder::ops
