// float32 convolutions with one channel in and out of each group, on channels-last images.
#pragma once

#include "kernels/conv/conv.h"

namespace smolder::kernels {

/// `weights` has a row of biases and then a row for each tap; a row has a value for each of at least four
/// channels. The result is dense.
void convolveDepthwise(const Convolution& conv, const float* weights);

/// Writes [parts, taps, groups]. The input holds its padding.
void depthwiseWeightGradient(const Convolution& conv, float* gradient);

}  // namespace smolder::kernels
