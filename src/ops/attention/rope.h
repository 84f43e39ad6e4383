// Rotary position embedding.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

Tensor rope(const Tensor& x, double base, int offset, bool isInterleaved);

}  // namespace smolder::ops
