#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor add(const Tensor& a, const Tensor& b);
Tensor sub(const Tensor& a, const Tensor& b);
Tensor mul(const Tensor& a, const Tensor& b);
/// Float division.
Tensor div(const Tensor& a, const Tensor& b);
Tensor neg(const Tensor& x);

/// Division with the quotient rounded toward zero, or down. Integers stay integers.
Tensor divTrunc(const Tensor& a, const Tensor& b);
Tensor divFloor(const Tensor& a, const Tensor& b);
/// What those two leave.
Tensor fmod(const Tensor& a, const Tensor& b);
Tensor remainder(const Tensor& a, const Tensor& b);

Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor atan2(const Tensor& y, const Tensor& x);
Tensor hypot(const Tensor& a, const Tensor& b);
Tensor logAddExp(const Tensor& a, const Tensor& b);
/// One of the bounds may be missing.
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high);
Tensor lerp(const Tensor& start, const Tensor& end, const Tensor& weight);

}  // namespace smolder::ops
