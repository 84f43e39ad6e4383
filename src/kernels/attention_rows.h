// The steps of attention that work on one row of scores. Rows have room up to a multiple of 16 elements.
#pragma once

namespace smolder::kernels {

/// Touches no element past `count`, so it serves any row.
void scaleRow(float* to, const float* from, int count, float factor);

/// Hides the scores where a bool mask is false, or adds a float32 one.
void maskRow(float* scores, int count, const void* mask, bool isBool);

/// Turns the first `count` scores into e^(score - largest), and those from there to `end` into zeros.
/// Gives what to multiply them by to sum to 1, or 0 if all are hidden.
float exponentiateRow(float* scores, int count, int end);

/// Normalizes the weights, and turns their gradient in `slopes` into that of the scores.
void softmaxSlopes(float* slopes, float* weights, int count, float normalizer);

}  // namespace smolder::kernels
