// Reading and writing at positions that a tensor gives.
#pragma once

#include "kernels/reduce/along.h"

namespace smolder::kernels {

/// Counts int32, int64 or uint64 indices from the front. Gives the place of the first that is not in
/// [-size, size), or -1.
int normalizeIndices(int32_t* out, const void* in, DType dtype, int count, int size);

/// For row-major `positions` along `dim`, where each element lies in a tensor with `strides`.
void positionsToOffsets(int32_t* out, const int32_t* positions, const Dims& shape, const Dims& strides,
                        int dim);

/// Copies `along.length` slices of the middle dim of `from`, which has three strides, to a dense block.
void take(void* out, const Along& along, const Strided& from, const int32_t* positions);

enum class Combine : uint8_t { Replace, Add, Max, Min };

/// The reverse, in order, into a dense block. Unless it replaces, `dtype` is a compute dtype.
void put(void* target, const Along& along, DType dtype, const void* values, const int32_t* positions,
         int count, Combine combine);

/// Writes the coordinates of each true element of a row-major mask; `out` has room for exactly those.
void coordinatesOfTrue(int32_t* out, const uint8_t* mask, const Dims& shape, int trueCount);

}  // namespace smolder::kernels
