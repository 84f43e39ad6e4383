#pragma once

#include "ops/shape/slice.h"

namespace smolder::ops {

/// NumPy's indexing. `x` is sliced by `ranges`, which drop no dim. Then each of `indices` picks from its own
/// of the rising `dims`: it holds integers, or is a mask over as many dims as it has.
Tensor index(const Tensor& x, Ranges ranges, const Tensors& indices, const Dims& dims);

}  // namespace smolder::ops
