// What the reductions of ops/reduce/reduce.h and ops/reduce/statistics.h share.
#pragma once

#include <optional>

#include "kernels/reduce/reduce.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Reduction;

/// The dims of a reduction, checked, and the shapes that follow from them.
struct Reducing {
  Reducing(const Tensor& x, const std::optional<Dims>& asked);

  /// A result that still has the reduced dims, as the caller wants it.
  Tensor finish(const Tensor& result, bool keepDim) const;

  Dims dims;
  Dims kept;
  Dims dropped;
  int count = 1;
};

/// With the reduced dims kept, in the reduction's own dtype, and not recorded.
Tensor totalsOf(Reduction reduction, const Tensor& x, const Reducing& over);

}  // namespace smolder::ops
