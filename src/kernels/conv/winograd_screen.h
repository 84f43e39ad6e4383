// Where Winograd's method may run. It mixes all the inputs of a tile, so an output takes rounding error from
// outside its window, and neither signs nor whole numbers come out exactly. docs/numerics.md has the bound.
#pragma once

#include "kernels/conv/filter_rows.h"
#include "kernels/conv/winograd_tiles.h"

namespace smolder::kernels {

/// Whether values are like trained weights, which no one expects exact sums of: they have both signs, and
/// some are neither whole nor short binary fractions. Zeros alone also pass.
bool areOrdinary(const float* values, int count);

/// The floats that `surveyFilters` writes.
inline int surveySize(int channels) { return channels + 4; }

/// Writes how much each input channel weighs. The first is 0 if the filters call for the direct method: one
/// is not ordinary, a weight is not finite, or a tap is masked out of all.
void surveyFilters(float* channelWeights, const FilterRows& rows);

namespace winograd {

/// An output takes error from inputs of at most this many times the size of the largest in its window.
constexpr float kMostSpread = 12;

/// A pixel's size is the largest of its channels' sizes times their weights. It is infinite if one is NaN, or
/// large enough to overflow in a transform.
struct TileRange {
  /// Of all the pixels that the tile reads.
  float largest;
  /// Of the largest sizes in each of its windows.
  float least;

  bool isNarrow() const { return largest <= kMostSpread * least && largest < __builtin_inff(); }
};

void measureTiles(TileRange* ranges, const Tiles& tiles, const Tiles::Place* places,
                  const float* channelWeights);

/// Whether the weights' gradient may take the method. It sums over all tiles, so their errors count together.
bool screensGradient(const Tiles& tiles, const Tiles::Place* places);

}  // namespace winograd
}  // namespace smolder::kernels
