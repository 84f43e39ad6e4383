// Views that show all of a tensor's elements in another arrangement.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

/// An unrecorded view. Scales for channels or blocks do not follow every layout, so those give their values.
Tensor viewOf(const Tensor& x, const Layout& layout);

/// One size may be -1. Copies only if no view can have that shape.
Tensor reshape(const Tensor& x, const Dims& shape);
Tensor flatten(const Tensor& x, int start = 0, int end = -1);
Tensor squeeze(const Tensor& x, const std::optional<Dims>& dims);
Tensor unsqueeze(const Tensor& x, int dim);

Tensor permute(const Tensor& x, const Dims& order);
Tensor swapDims(const Tensor& x, int a, int b);
/// Swaps the last two dims.
Tensor transpose(const Tensor& x);
Tensor moveDim(const Tensor& x, int from, int to);

Tensor moveDims(const Tensor& x, const Dims& from, const Dims& to);
/// A size of -1 keeps the tensor's own.
Tensor expand(const Tensor& x, const Dims& shape);
Tensor flip(const Tensor& x, const std::optional<Dims>& dims);

}  // namespace smolder::ops
