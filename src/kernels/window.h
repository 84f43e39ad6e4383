// The geometry of a sliding window, which pooling and the convolutions share. Everything is seen in three
// spatial dims; an op in fewer leaves the leading ones at size 1.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/dims.h"

/// For code beside the kernels that only sets their work up.
#define SMOLDER_SETUP [[clang::minsize]]

namespace smolder::kernels {

constexpr int kAxes = 3;

/// The whole numbers from `begin` up to `end`.
struct Span {
  int begin;
  int end;

  int size() const { return end - begin; }
  bool contains(int value) const { return value >= begin && value < end; }
};

/// Part `index` of `parts` even parts of [0, count).
Span partOf(int count, int index, int parts);

/// A size of at most about `most`, and a multiple of `unit`, that cuts `count` into nearly even blocks. Each
/// block makes `tasks` tasks; if that gives only a few, the size is one that deals them evenly among the
/// threads.
int evenBlock(int count, int most, int unit, int tasks);

/// Of the positions `first + i * step` for i below `count`, the i whose position lies in [0, size).
Span stepsInside(int first, int step, int count, int size);

/// Tap k of output o reads position `o * stride - padding + k * dilation`. What lies outside the input, on
/// either side, is padding. A negative `padding` crops.
struct Axis {
  int input = 1;
  int output = 1;
  /// 0 for adaptive pooling, whose windows vary in length.
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  /// Only counting the outputs, and a mean's divisor, need the padding at the end.
  int paddingAfter = 0;

  /// How many positions the windows of `outputs` neighbouring outputs stretch over.
  int extent(int outputs) const { return (outputs - 1) * stride + (kernel - 1) * dilation + 1; }
  bool holds(int position) const { return position >= 0 && position < input; }
  bool isPadded() const { return padding > 0 || extent(output) - padding > input; }
  /// The taps of an output that fall inside the input: `count` positions from `first`, `dilation` apart.
  struct Reach {
    int first;
    int count;
  };
  Reach reach(int position) const {
    const int first = position * stride - padding;
    return kernel > 0 && first >= 0 && first + extent(1) <= input ? Reach{first, kernel}
                                                                  : edgeReach(position);
  }

 private:
  Reach edgeReach(int position) const;
};

/// Depth, height and width.
struct Window {
  Axis axes[kAxes];

  Dims each(int Axis::* field) const;
  bool isPadded() const { return axes[0].isPadded() || axes[1].isPadded() || axes[2].isPadded(); }
  /// Whether each output reads just the input at its own position.
  bool isPointwise() const;
  int product(int Axis::* field) const { return axes[0].*field * axes[1].*field * axes[2].*field; }
};

/// How far apart neighbours are along each axis.
struct Pitches {
  int of[kAxes];
};

/// Of a dense volume whose cells hold `unit` elements each.
Pitches densePitches(const Dims& sizes, int unit);

/// Writes the offset of each cell of a box of `sizes`, in row-major order.
void listOffsets(int* offsets, const Dims& sizes, const Pitches& pitches);

/// `pitches` times one field of each axis: the steps from output to output, or from tap to tap.
Pitches scaled(const Pitches& pitches, const Window& window, int Axis::* field);

}  // namespace smolder::kernels
