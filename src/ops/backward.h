// The backward pass of the innermost gradient call. It stops at rules that the host runs, so no
// exception of the host ever crosses the core's frames.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// Adds to the cotangent of a tensor of the same shape. An untracked tensor takes none.
void addCotangent(const Tensor& target, const Tensor& cotangent);

/// Passes cotangents on until none is left, and then gives nothing. At a host rule it stops early, and gives
/// the rule's number as a scalar, the cotangent, the output if that was kept, and the saved tensors.
Tensors runBackward();

/// What has arrived at an input of the call: zeros if the output does not depend on it.
Tensor gradientOf(const Tensor& input);

/// `output`, with a host rule in place of its history. It depends on what `output` and `saved` depend on.
Tensor withHostRule(const Tensor& output, int rule, const Tensors& saved, bool keepsOutput);

}  // namespace smolder::ops
