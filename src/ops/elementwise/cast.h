// The same values in another dtype or memory order. Each gives its input back if that already fits.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// A missing tensor stays missing.
Tensor cast(const Tensor& x, DType dtype);
/// A quantized tensor of several groups stays as it is: they fix its order in memory.
Tensor contiguous(const Tensor& x);
/// Dense, with the dims lying in memory in `order`, outermost first.
Tensor inOrder(const Tensor& x, const Dims& order);
/// A dense copy with storage of its own. A quantized tensor is only made `contiguous`.
Tensor clone(const Tensor& x);

Tensor detach(const Tensor& x);

}  // namespace smolder::ops
