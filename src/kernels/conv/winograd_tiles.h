// How Winograd's method covers a convolution. Any filter is a sum of pieces with three taps a side, whose
// taps lie a stride apart. The pieces are added up between the transforms, as if they were more channels.
#pragma once

#include "kernels/conv/conv.h"

namespace smolder::kernels::winograd {

/// Along a side: the outputs of a tile, the taps of a piece, and the points between the transforms.
constexpr int kOutputs = 4;
constexpr int kTaps = 3;
constexpr int kPoints = 6;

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
  int firstTapOf(int piece) const { return piece / stride * taps * stride + piece % stride; }

  int outputs;
  int taps;
  int stride;
  /// Between the outputs of a tile. Under dilation, that many tiles interleave.
  int spacing;
  int tiles;
  int pieces;
};

/// The tiles, numbered across the batch. The depth is never transformed, and the width always.
struct Tiles {
  explicit Tiles(const Convolution& conv);

  /// Where a tile lies in the input or the output, and how many of its outputs exist.
  struct Place {
    Grid cells;
    int rows;
    int cols;
  };
  Place placeOf(int tile, bool isOutput) const;

  /// From a tile's place in the input to that of one piece.
  int offsetOf(int piece) const;
  /// Where a tap's channels lie in a grid of `kTaps` by `kTaps` cells of `depth`.
  int offsetOfTap(int tap, int rowStride, int colStride) const;

  /// Room for the points of a tile. The extra keeps tiles from falling on the same cache sets.
  int strideFor(int cell) const { return points * cell + 16; }

  const Convolution& conv;
  Side sides[kAxes];
  bool hasHeight;
  int points;
  int count;
  int pieces;
  /// The channels of all pieces, and that with room for the last to be written in whole vectors.
  int depth;
  int cell;
};

}  // namespace smolder::kernels::winograd
