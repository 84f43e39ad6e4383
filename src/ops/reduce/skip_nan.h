// Reductions that pass over NaN.
#pragma once

#include "ops/reduce/reduce.h"

namespace smolder::ops {

Tensor nanSum(const Tensor& x, const SomeDims& dims, bool keepDim);
/// These give NaN where there is nothing else.
Tensor nanMean(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor nanMax(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor nanMin(const Tensor& x, const SomeDims& dims, bool keepDim);

}  // namespace smolder::ops
