// Rotary position embedding.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// Turns each pair of features. `out` and `x` are over `shape`, which is `[..., position, feature]`, and have
/// contiguous features. `cosines` and `sines` are dense `[position, pair]`. All are float32, or all float64.
void rotatePairs(const Dims& shape, const Strided& out, const Strided& x, const void* cosines,
                 const void* sines, bool isInterleaved);

/// Writes `[position, pair]` angles of float32 or float64: `direction * (offset + position) / base^(pair /
/// pairs)`.
void writeAngles(void* to, DType dtype, int positions, int pairs, double base, int offset, int direction);

}  // namespace smolder::kernels
