// Reductions over any dims. Left out, `dims` means all of them; empty, it reduces nothing.
#pragma once

#include <optional>

#include "kernels/reduce/reduce.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using SomeDims = std::optional<Dims>;

Tensor sum(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor mean(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor max(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor min(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor prod(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor any(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor all(const Tensor& x, const SomeDims& dims, bool keepDim);

/// `max`, `min` and their like.
Tensor extreme(kernels::Reduction reduction, const Tensor& x, const SomeDims& dims, bool keepDim);

bool hasAny(const Tensor& mask);

/// `picked`, which was chosen from `x` over `dims`, with its gradient shared by all elements equal to it.
Tensor sharedAmongTies(Tensor picked, const Tensor& x, const Dims& dims);

/// Undoes a broadcast from `shape`.
Tensor sumToShape(const Tensor& x, const Dims& shape);

}  // namespace smolder::ops
