#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// For each contiguous row of a compute dtype, the positions of its first `count` elements in sorted order.
/// The order is stable, NaN is the largest value, and the two zeros are equal.
void sortPositions(int32_t* out, const void* in, DType computeType, int rows, int length, int count,
                   bool isDescending);

}  // namespace smolder::kernels
