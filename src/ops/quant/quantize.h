// Making quantized tensors, and reading their values and parts.
#pragma once

#include <optional>

#include "kernels/quant/codes.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Coding;

/// With neither `dim` nor `blockSize`, the tensor is one group.
Tensor quantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                std::optional<int> blockSize);
Tensor fakeQuantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                    std::optional<int> blockSize);

/// Decodes only the elements of the view. Any other tensor, or a missing one, is given back.
Tensor dequantize(const Tensor& x);
/// The values at some positions of a dim, which must be in range. Not recorded for gradients.
Tensor dequantizeRows(const Tensor& x, int dim, const int* positions, int count);

inline bool isPerTensor(const Tensor& x) { return isQuantized(x.dtype()) && x.scheme().isPerTensor(); }
inline bool isGrouped(const Tensor& x) { return isQuantized(x.dtype()) && !x.scheme().isPerTensor(); }

Tensor intRepr(const Tensor& x);
/// These have rank 0 for one group, rank 1 for channels, and the tensor's rank for blocks.
Tensor scales(const Tensor& x);
Tensor zeroPoints(const Tensor& x);
Tensor offsets(const Tensor& x);

/// A row-major tensor of int8 `codes`, which mean what those of `like`, a single group, do.
Tensor withCodes(const Tensor& like, const Tensor& codes);

/// A tensor that the next three functions are still to fill.
Tensor emptyQuantized(const Dims& shape, int bits, Coding coding, std::optional<int> dim,
                      std::optional<int> blockSize);
/// From tensors in the shape that `scales` gives. `shifts` are the zero points or offsets, if it has any.
void writeTables(const Tensor& target, const Tensor& scales, const Tensor& shifts);
/// The same for a run of groups in the order of memory, unchecked, from dense float32 tensors.
void writeGroups(const Tensor& target, int first, const Tensor& scales, const Tensor& shifts);
/// Dense int8 codes, from element `first` on in row-major order.
void writeCodes(const Tensor& target, int first, const Tensor& codes);

/// A copy of a view `[N, K...]` that is one matrix in memory. Its scales may differ only from row to row, and
/// from one of its blocks to the next along the last dim.
Tensor asPackedMatrix(const Tensor& x);

inline kernels::Packed packedOf(const Tensor& x) { return {x.scheme(), x.storage().data()}; }

}  // namespace smolder::ops
