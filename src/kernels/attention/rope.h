// Rotary position embedding.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// Rotates pairs of features. `shape` is `[..., position, pair]`, and the operands are the result, the input,
/// the cosines and the sines. Each has a contiguous last dim. All are float32, or all float64.
void rotatePairs(const Dims& shape, const Strided (&operands)[4], bool isInterleaved);

/// Writes `[count, pairs]` angles of float32 or float64: `(offset + position) / base^(pair / pairs)`. If
/// `positions` is null, they count from 0.
void writeAngles(void* to, DType dtype, const double* positions, int count, int pairs, double base,
                 int offset);

}  // namespace smolder::kernels
