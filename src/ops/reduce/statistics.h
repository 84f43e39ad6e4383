// Reductions of real numbers. Integers count as float32.
#pragma once

#include "ops/reduce/reduce.h"

namespace smolder::ops {

Tensor variance(const Tensor& x, const SomeDims& dims, bool keepDim, double correction);
Tensor standardDeviation(const Tensor& x, const SomeDims& dims, bool keepDim, double correction);
Tensor norm(const Tensor& x, const SomeDims& dims, bool keepDim, double p);
Tensor logSumExp(const Tensor& x, const SomeDims& dims, bool keepDim);

/// `g / y`, and 0 where `y` is 0: the gradient of a length at the origin.
Tensor overLength(const Tensor& g, const Tensor& y);

}  // namespace smolder::ops
