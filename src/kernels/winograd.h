// Winograd's minimal filtering F(4, 3): four outputs of a 3-tap filter from six products instead of twelve.
// Along the height too, a 4 by 4 tile takes 36 instead of 144. Its error is some 1e-6 of the largest output.
#pragma once

#include "kernels/conv.h"

namespace smolder::kernels {

/// Outputs along a side of a tile. The input must be padded to give whole tiles.
constexpr int kWinogradTile = 4;

/// Whether the method applies, and is the faster. It depends on the shapes alone.
bool suitsWinograd(const Convolution& conv);

/// The products for one tile and one pair of channels.
int winogradPoints(const Convolution& conv);

/// From the panels that `convolve` takes, to `winogradPoints` sets of panels with a depth of `inChannels`.
void transformWeights(const Convolution& conv, float* to, const float* panels);

/// These mirror kernels/conv.h. The transforms would spread a NaN or an infinity over a tile, so they give
/// false if a result is not finite, and the caller must then take the direct way.
bool convolveByWinograd(const Convolution& conv, const float* weights, const float* bias);
bool weightGradientByWinograd(const Convolution& conv, float* gradient);

}  // namespace smolder::kernels
