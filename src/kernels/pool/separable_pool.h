// float32 pooling without indices: first over the depth and the height, where rows are folded whole as they
// lie, and then over the width. A small window over planes takes both steps at once.
#pragma once

#include "kernels/pool/max_pool.h"

namespace smolder::kernels {

/// False if the input may hold a NaN, which this would drop.
bool poolMaxima(const Pooling& pooling);

/// Each window's sum, times `scale`.
void poolSums(const Pooling& pooling, float scale);

}  // namespace smolder::kernels
