// Special functions. They give float32 for integers and bool.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor erfc(const Tensor& x);
Tensor erfinv(const Tensor& x);
/// The order -1 is `lgamma`, and 0 is `digamma`. Each is the derivative of the one before.
Tensor polygamma(const Tensor& x, int order);
Tensor logit(const Tensor& x, std::optional<double> eps);
Tensor xlogy(const Tensor& x, const Tensor& y);

/// Infinities become the ends of the dtype's range, unless values are given. Integers stay as they are.
Tensor nanToNum(const Tensor& x, double nan, std::optional<double> posInf, std::optional<double> negInf);

}  // namespace smolder::ops
