// Winograd's minimal filtering F(4, 3): four outputs of a 3-tap filter from six products instead of twelve.
// Along the height too, a 4 by 4 tile takes 36 instead of 144. winograd_screen.h says where it may run.
#pragma once

#include "kernels/conv/filter_rows.h"

namespace smolder::kernels {

/// Rough times in cycles, from the shapes alone. Winograd's is infinite where the method does not apply.
double winogradCycles(const Convolution& conv);
double directCycles(const Convolution& conv);
inline bool suitsWinograd(const Convolution& conv) { return winogradCycles(conv) < directCycles(conv); }

/// Transformed weights are up to four times the filters' size. Larger ones than this are never kept: memory
/// serves them no faster than they are worked out again.
constexpr uint64_t kMostKeptWinogradBytes = 12 << 20;

/// What `transformWeights` writes.
uint64_t winogradWeightsBytes(const Convolution& conv);

/// What whole tiles read. An input that is padded to this has no edges to stage.
Dims winogradInputExtents(const Convolution& conv);

/// Tells apart the ways in which one weight may be transformed.
int winogradVariant(const Convolution& conv);

/// Writes a set of panels for each point of a tile.
void transformWeights(float* to, const Convolution& conv, const FilterRows& filters);

/// The weights from `transformWeights`, or else the filters. Both give the same bits.
struct WinogradWeights {
  const float* transformed;
  FilterRows filters;
  /// From `surveyFilters`.
  const float* channelWeights;
};

/// Leaves out the tiles that the screen refuses, and gives their pixels to `directly`. It runs no epilogue.
void convolveByWinograd(const Convolution& conv, const WinogradWeights& weights, const float* bias,
                        FunctionRef<void(PixelList)> directly);

/// As `weightGradient`. If the screen refuses, it gives false and writes nothing.
bool weightGradientByWinograd(const Convolution& conv, float* gradient);

}  // namespace smolder::kernels
