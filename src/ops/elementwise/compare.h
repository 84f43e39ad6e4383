#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor eq(const Tensor& a, const Tensor& b);
Tensor ne(const Tensor& a, const Tensor& b);
Tensor lt(const Tensor& a, const Tensor& b);
Tensor le(const Tensor& a, const Tensor& b);
Tensor gt(const Tensor& a, const Tensor& b);
Tensor ge(const Tensor& a, const Tensor& b);

Tensor isNan(const Tensor& x);
Tensor isInf(const Tensor& x);
Tensor isFinite(const Tensor& x);
Tensor isClose(const Tensor& a, const Tensor& b, double rtol, double atol);
/// 1 or 0.
double allClose(const Tensor& a, const Tensor& b, double rtol, double atol);

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
/// The result has the dtype of `x`.
Tensor maskedFill(const Tensor& x, const Tensor& mask, const Tensor& value);

void requireBool(const Tensor& mask, const char* role);

}  // namespace smolder::ops
