// Tensors from the forms in which files store numbers.
#pragma once

#include "kernels/elementwise/float8.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Float8;

/// The values of 8-bit floats, which `codes` holds as uint8. They come as bfloat16, exactly.
Tensor fromFloat8(const Tensor& codes, Float8 format);

/// A tensor that `writeGgufBlocks` is still to fill. `type` is a block type's number in a GGUF file.
Tensor emptyGguf(const Dims& shape, int type);
/// Fills in the whole blocks of a dense uint8 tensor, from the target's block number `first` on.
void writeGgufBlocks(const Tensor& target, int type, int first, const Tensor& blocks);

}  // namespace smolder::ops
