// Making quantized tensors, and reading their values and parts.
#pragma once

#include <optional>

#include "primitives/quantized.h"

namespace smolder::ops {

/// With neither `dim` nor `blockSize`, the tensor is one group.
Tensor quantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                std::optional<int> blockSize);
Tensor fakeQuantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                    std::optional<int> blockSize);

/// Decodes only the elements of the view. Any other tensor, or a missing one, is given back.
Tensor dequantize(const Tensor& x);

Tensor intRepr(const Tensor& x);
/// These have rank 0 for one group, rank 1 for channels, and the tensor's rank for blocks.
Tensor scales(const Tensor& x);
Tensor zeroPoints(const Tensor& x);
Tensor offsets(const Tensor& x);

/// A tensor that `writeTables` or `writeGroups`, and `writeCodes`, are still to fill.
Tensor emptyQuantized(const Dims& shape, int bits, Coding coding, std::optional<int> dim,
                      std::optional<int> blockSize);
/// From tensors in the shape that `scales` gives. `shifts` are the zero points or offsets, if it has any.
void writeTables(const Tensor& target, const Tensor& scales, const Tensor& shifts);
}  // namespace smolder::ops
