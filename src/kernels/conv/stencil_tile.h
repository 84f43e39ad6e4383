// Cuts a stencil's outputs into tiles of one shape, and stages the input of a tile.
#pragma once

#include "kernels/window.h"

namespace smolder::kernels {

/// The last tile along an axis overlaps the one before. With one channel, a staged row is sorted by the
/// remainder of each position over the stride, so that a tap of neighbouring outputs reads neighbours.
class StencilTiles {
 public:
  StencilTiles(const Window& window, int channels);

  /// A tile's outputs along each axis.
  const Dims& sizes() const { return sizes_; }
  int count() const { return counts_[0] * counts_[1] * counts_[2]; }
  /// The first output of a tile.
  Dims origin(int tile) const;

  /// Whether tiles need staging. If not, the offsets below are into the image itself.
  bool isStaged() const { return isStaged_; }
  /// A double, since a wild window could overflow anything else.
  double stagedSize() const;
  const Pitches& pitches() const { return pitches_; }
  /// From one output to the next.
  Pitches outputSteps() const;
  void listTaps(int* offsets) const;

  /// Which part of an image the tile at an origin reads.
  struct Source {
    /// Of the first tap of the first output, in pixels. It may lie in the padding.
    int offset;
    int firstColumn;
    Span inside[kAxes];
    bool touchesPadding;
  };
  Source sourceAt(const Dims& origin) const;
  void writePadding(float* staged, float value, const Source& source) const;
  /// Leaves the places of the padding as they are.
  void stage(float* staged, const float* image, const Source& source) const;

 private:
  int extent(int axis) const { return window_.axes[axis].extent(sizes_[axis]); }

  const Window& window_;
  int channels_;
  Dims sizes_;
  int counts_[kAxes];
  /// The stride that a row is sorted by, how many remainders the taps use, and the space for each.
  int step_;
  int phases_;
  int phaseLength_;
  Pitches pitches_;
  bool isStaged_;
};

}  // namespace smolder::kernels
