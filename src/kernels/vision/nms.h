#pragma once

#include <cstdint>

#include "runtime/dtype.h"

namespace smolder::kernels {

/// Non-maximum suppression of dense float32 or float64 rows of x1, y1, x2 and y2. `order` lists all `count`
/// boxes, best first. At most `limit` are kept, which move to its front; their number is returned.
int suppressBoxes(int32_t* order, const void* boxes, DType dtype, int count, double threshold, int limit);

}  // namespace smolder::kernels
