// Rotary position embedding, on `[..., position, feature]`.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// `positions` is missing, or its last dim is that of the positions and any others are the first dims of `x`.
Tensor rope(const Tensor& x, double base, int offset, bool isInterleaved, const Tensor& positions = {});

/// Rotates the first `2 * pairs` features, and keeps the rest. The tables broadcast to `[..., position,
/// pairs]`. Feature i pairs with i + pairs, or if interleaved 2i with 2i + 1.
Tensor rotatePairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved);

}  // namespace smolder::ops
