// Counting values, and finding their places in a sorted list. Positions and counts are int32.
#pragma once

#include <optional>
#include <span>

#include "tensor/tensor.h"

namespace smolder::ops {

/// Of the elements, or of the slices of `dim`: the sorted distinct ones, which of those each is, how often
/// each occurs, and where it first does. As in PyTorch, no NaN equals another, and there is no gradient.
Tensors unique(const Tensor& x, std::optional<int> dim);

/// How often each whole number from 0 on occurs, or the sum of its `weights`, which may be missing.
Tensor bincount(const Tensor& x, const Tensor& weights, int minLength);
/// The counts, which are floats, and the edges. Without `edges`, `bins` bins split `range` evenly, or if that
/// is empty, the range of the values.
Tensors histogram(const Tensor& x, const Tensor& edges, int bins, std::span<const double> range,
                  const Tensor& weights, bool isDensity);
Tensor countNonzero(const Tensor& x, const std::optional<Dims>& dims, bool keepDim);
/// Where `values` would go in the last dim of `sorted`: before equal ones, or with `isRight`, after them.
Tensor searchSorted(const Tensor& sorted, const Tensor& values, bool isRight);

}  // namespace smolder::ops
