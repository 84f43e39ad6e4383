// The steps of attention that work along rows of scores. Each row has space for 12 more elements.
#pragma once

#include "runtime/dims.h"

namespace smolder::kernels {

/// From one row to the next. An odd number of cache lines spreads the rows over the cache.
inline int scoreStride(int keys) { return roundUp(keys + 12, 16) | 16; }

/// Touches no element past `count`, so it serves any row.
void scaleRow(float* to, const float* from, int count, float factor);

/// Hides the scores where a bool mask is false, or adds a float32 one.
void maskRow(float* scores, int count, const void* mask, bool isBool);

/// Hides the scores from `count` to `end`, and those in the rest of the last vectors.
void hideRest(float* scores, int count, int end);

/// Turns scores that have been through `hideRest` into e^(score - largest). Gives what to multiply each row
/// by to sum to 1, or 0 if all of it is hidden.
void exponentiateRows(float* scores, int stride, int rows, int count, float* normalizers);

/// Normalizes the weights, and turns their gradient in `slopes` into that of the scores.
void softmaxSlopes(float* slopes, float* weights, int count, float normalizer);

}  // namespace smolder::kernels
