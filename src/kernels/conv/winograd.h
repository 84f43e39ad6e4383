// Winograd's minimal filtering F(4, 3): four outputs of a 3-tap filter from six products instead of twelve.
// Along the height too, a 4 by 4 tile takes 36 instead of 144. Its error is some 1e-6 of the largest output.
#pragma once

#include "kernels/conv/conv.h"

namespace smolder::kernels {

/// Whether the method applies, and is the faster. It depends on the shapes alone.
bool suitsWinograd(const Convolution& conv);

/// What the input must be padded to, for whole tiles.
Dims winogradInputSizes(const Convolution& conv);

/// The floats that `transformWeights` writes.
uint64_t winogradWeightsSize(const Convolution& conv);

/// Tells apart the ways in which one weight may be transformed.
int winogradVariant(const Convolution& conv);

/// From the panels that `convolve` takes, to a set of panels for each point of a tile.
void transformWeights(const Convolution& conv, float* to, const float* panels);

/// These mirror kernels/conv/conv.h. The transforms would spread a NaN or an infinity over a tile, so they
/// give false if a result is not finite, or too narrow to be checked, and the caller must then take the
/// direct way.
bool convolveByWinograd(const Convolution& conv, const float* weights, const float* bias);
bool weightGradientByWinograd(const Convolution& conv, float* gradient);

}  // namespace smolder::kernels
