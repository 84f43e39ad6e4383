// The float32 fast path of max pooling with indices, and of convolutions over planes with few outputs. A tile
// of the input is staged with its padding, after which each tap is a fixed offset, and a window is a fold
// over whole vectors.
#pragma once

#include "kernels/window.h"

namespace smolder::kernels {

/// `in` is dense, as [images, depth, height, width, channels], and so are the results. With one channel the
/// lanes of a vector run along the width, and otherwise along the channels.
struct Stencil {
  Window window;
  int images;
  int channels;
  const float* in;
  float* out;
  /// With these it gives maxima, and the position of each in its image.
  int32_t* indices = nullptr;

  /// Otherwise there is one channel, and it gives sums under `filters` of them, which the results take in
  /// turn. Each is a bias and then its taps.
  const float* weights = nullptr;
  int filters = 1;
  /// How many results each image gives.
  int resultsPerImage = 1;
};

/// Whether a tile of this window is small enough to stage.
bool suitsStencil(const Window& window, int channels);

/// False if the results are not to be trusted: the maxima may have met a NaN, or tied with the padding.
bool runStencil(const Stencil& stencil);

}  // namespace smolder::kernels
