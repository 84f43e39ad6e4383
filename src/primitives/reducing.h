// Runs a reduction over tensors.
#pragma once

#include <optional>

#include "kernels/reduce/reduce.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Reduction;

/// The dims of a reduction, checked, and the shapes that follow from them.
struct Reducing {
  Reducing(const Tensor& x, const std::optional<Dims>& asked);

  Dims dims;
  Dims kept;
  Dims dropped;
  int count = 1;
};

/// With the reduced dims kept, in the reduction's own dtype, and not recorded.
Tensor totalsOf(Reduction reduction, const Tensor& x, const Reducing& over);

}  // namespace smolder::ops
