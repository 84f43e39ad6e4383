// Half floats are worked on in float32, and rounded once. So are their gradients: a rule is given its
// cotangent in float32, and widens what it has saved before it computes with that alone.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// A half float in float32. Any other tensor, and a missing one, stays as it is.
Tensor widen(const Tensor& x);

/// An op whose rule reads its output runs in float32 for such an input, so that the rule sees it unrounded.
bool isTrackedHalf(const Tensor& x);

}  // namespace smolder::ops
