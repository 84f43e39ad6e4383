// Scans, sorting, and the reductions that find a position.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor cumsum(const Tensor& x, int dim);
Tensor cumprod(const Tensor& x, int dim);
Tensor cummax(const Tensor& x, int dim);
Tensor cummin(const Tensor& x, int dim);
/// The differences of neighbours, `order` times over.
Tensor diff(const Tensor& x, int order, int dim);

/// The product of all that comes before each element along `dim`.
Tensor productBefore(const Tensor& x, int dim);

/// Without `dim`, these work on the flattened tensor.
Tensor argmax(const Tensor& x, std::optional<int> dim, bool keepDim);
Tensor argmin(const Tensor& x, std::optional<int> dim, bool keepDim);
Tensor median(const Tensor& x, std::optional<int> dim, bool keepDim);

/// How a quantile that falls between two elements is made from them.
enum class QuantileMode : uint8_t { Linear, Lower, Higher, Nearest, Midpoint };
/// `q` is a number or a vector, whose dim comes first in the result.
Tensor quantile(const Tensor& x, const Tensor& q, std::optional<int> dim, bool keepDim, QuantileMode mode);

Tensor argsort(const Tensor& x, int dim, bool isDescending);
/// These give the values and the indices.
Tensors sort(const Tensor& x, int dim, bool isDescending);
Tensors topk(const Tensor& x, int count, int dim, bool isLargest);

}  // namespace smolder::ops
