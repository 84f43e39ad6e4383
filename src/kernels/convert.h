// Changing the dtype of a run of elements.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// Floats truncate and saturate to integers, with NaN as 0; integers wrap. The runs may not overlap.
void convert(void* to, DType toType, const void* from, DType fromType, int count);

}  // namespace smolder::kernels
