// float32 max pooling of channels-last lines and images, in one pass: a window's maxima stay in registers.
#pragma once

#include "kernels/pool/max_pool.h"

namespace smolder::kernels {

/// Whether the method applies, and beats the others.
bool suitsPixelMaxima(const Pooling& pooling);

/// False if the input may hold a NaN, which this would drop.
bool poolPixelMaxima(const Pooling& pooling);

}  // namespace smolder::kernels
