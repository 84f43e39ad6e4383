// How Winograd's method covers a convolution. Any filter is a sum of pieces with three taps a side, whose
// taps lie a stride apart. The pieces are added up between the transforms, as if they were more channels.
#pragma once

#include "kernels/conv/conv.h"

namespace smolder::kernels::winograd {

/// Along a side: the outputs of a tile, the taps of a piece, and the points between the transforms.
constexpr int kOutputs = 4;
constexpr int kTaps = 3;
constexpr int kPoints = 6;
/// Fewer tiles to a block would reuse each weight too little, and more would leave the cache.
constexpr int kLeastBlockTiles = 20;
constexpr int kMostBlockTiles = 32;

/// A grid of cells, each of which is a run of floats.
struct Grid {
  float* data;
  int rowStride;
  int colStride;
};

/// One axis. If it is not transformed, a tile is one output and a piece is one tap.
struct Side {
  Side(const Axis& axis, bool isTransformed);

  bool isTransformed() const { return outputs > 1; }
  /// Which piece a tap is in, and its place there.
  int pieceOf(int tap) const { return tap / stride / taps * stride + tap % stride; }
  int placeOf(int tap) const { return tap / stride % taps; }
  /// How many pieces start before a tap.
  int piecesBefore(int tap) const {
    return tap / stride / taps * stride + (placeOf(tap) > 0 ? stride : tap % stride);
  }
  int firstTapOf(int piece) const {
    return stride == 1 ? piece * taps : piece / stride * taps * stride + piece % stride;
  }
  /// The kernel's size once every piece has all of its taps.
  int filledKernel() const { return firstTapOf(pieces - 1) + (taps - 1) * stride + 1; }
  int points() const { return outputs + taps - 1; }

  int outputs;
  int taps;
  int stride;
  /// Between the outputs of a tile. Under dilation, that many tiles interleave.
  int spacing;
  int tiles;
  int pieces;
  /// Those that have their last tap, which come first. At the last point, the weight of any other is zero.
  int wholePieces;
  /// In the input: from point to point, all that a tile reads, and the end of what any window reads.
  int step;
  int reach;
  int limit;
};

/// The tiles, numbered across the batch. The depth is never transformed, and the width always.
struct Tiles {
  explicit Tiles(const Convolution& conv);

  /// A tile's first output, and how many of its outputs exist.
  struct Place {
    Pixel first;
    int rows;
    int cols;
  };
  /// Writes `count` of them.
  void listPlaces(Place* places) const;
  /// The outputs of a tile, from `channel` on.
  Grid outputsAt(const Place& place, int channel) const;
  /// Writes the numbers of a tile's output pixels, and gives their count.
  int listPixels(int* pixels, const Place& place) const;
  /// What all tiles read of an image and its padding.
  Dims inputExtents() const;

  /// Where a tap's channels lie in a grid of `kTaps` by `kTaps` cells of `depth`.
  int offsetOfTap(int tap, int rowStride, int colStride) const;

  /// The depth past which all weights of a point are zero, but at least 1.
  int depthAt(int point) const;

  /// The floats for the points of a tile. The extra keeps tiles from falling on the same cache sets.
  int strideFor(int cell) const { return points * cell + 16; }

  const Convolution& conv;
  Side sides[kAxes];
  bool hasHeight;
  int points;
  int count;
  int pieces;
  /// The channels of all pieces, and that with space for the last to be written in whole vectors.
  int depth;
  int cell;
  Pitches inPitches;
};

}  // namespace smolder::kernels::winograd
