// Making and reading the storage of quantized tensors. Nothing here is recorded for gradients.
#pragma once

#include "kernels/quant/codes.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Coding;
using kernels::quant::Facet;

inline bool isPerTensor(const Tensor& x) { return isQuantized(x.dtype()) && x.scheme().isPerTensor(); }
inline bool isGrouped(const Tensor& x) { return isQuantized(x.dtype()) && !x.scheme().isPerTensor(); }

inline kernels::Packed packedOf(const Tensor& x) { return {x.scheme(), x.storage().data()}; }

/// The float32 values of the view alone. Any other tensor, or a missing one, is given back.
Tensor decoded(const Tensor& x);
/// The values at some positions of a dim, which must be in range.
Tensor dequantizeRows(const Tensor& x, int dim, const int* positions, int count);

Tensor codesOf(const Tensor& x);

/// Rank 0 for one group, rank 1 for channels, and the tensor's rank for blocks.
Dims tableShape(const Tensor& x);
/// The scales or the shifts. If `x` keeps none, or has no elements to find one by, every group has
/// `otherwise`.
Tensor tableOf(Facet facet, const Tensor& x, bool isKept, double otherwise);
inline Tensor scalesOf(const Tensor& x) { return tableOf(Facet::Scale, x, true, 0.1); }

/// A row-major tensor of int8 `codes`, which mean what those of `like`, a single group, do.
Tensor withCodes(const Tensor& like, const Tensor& codes);

/// A tensor that the next two functions are still to fill. It reads the bits, coding, dim and block size.
Tensor emptyCodes(const Dims& shape, const kernels::Scheme& scheme);
/// The tables of a run of groups in the order of memory, from dense float32 tensors.
void writeGroups(const Tensor& target, int first, const Tensor& scales, const Tensor& shifts);
/// Dense int8 codes, from element `first` on in row-major order.
void writeCodes(const Tensor& target, int first, const Tensor& codes);

/// A copy of a view `[N, K...]` that is one matrix in memory. Its scales may differ only from row to row, and
/// from one of its blocks to the next along the last dim.
Tensor asPackedMatrix(const Tensor& x);

}  // namespace smolder::ops
