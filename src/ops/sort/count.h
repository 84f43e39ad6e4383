// Counting values, and finding their places in a sorted list. Positions and counts are int32.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

/// Of the elements, or of the slices of `dim`: the sorted distinct ones, which of those each is, how often
/// each occurs, and where it first does. As in PyTorch, no NaN equals another, and there is no gradient.
Tensors unique(const Tensor& x, std::optional<int> dim);

}  // namespace smolder::ops
