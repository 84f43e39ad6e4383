// float32 max pooling along plain lines that are short or have a long stride, in one pass over the input.
#pragma once

#include "kernels/pool/max_pool.h"

namespace smolder::kernels {

/// Whether the method applies, and beats folding neighbouring windows side by side.
bool suitsLineMaxima(const Pooling& pooling);

/// False if the input may hold a NaN, which this would drop.
bool poolLineMaxima(const Pooling& pooling);

}  // namespace smolder::kernels
