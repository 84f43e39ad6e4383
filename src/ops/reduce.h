// Reductions over any dims. Left out, `dims` means all of them; empty, it reduces nothing.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

using SomeDims = std::optional<Dims>;

Tensor sum(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor mean(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor max(const Tensor& x, const SomeDims& dims, bool keepDim);
Tensor min(const Tensor& x, const SomeDims& dims, bool keepDim);

/// Undoes a broadcast from `shape`.
Tensor sumToShape(const Tensor& x, const Dims& shape);

}  // namespace smolder::ops
