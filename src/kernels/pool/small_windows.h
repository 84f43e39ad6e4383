// Pools planar float32 lines in one pass, for small windows at a stride of 1 or 2 along the line.
#pragma once

#include "kernels/window.h"
#include "simd/simd.h"

namespace smolder::kernels {

/// A loop: its length, and how far the input and the output move at each turn.
struct Progression {
  int count;
  int from;
  int to;
};

/// Walks along a line eight elements a step. It folds the window's rows, and then neighbours, of which those
/// before the step are still in registers.
class SmallWindows {
 public:
  /// Whether the method applies, and beats folding the height and the width in passes of their own.
  static bool suits(const Window& window, bool isSum);

  /// Sums are multiplied by `scale`.
  SmallWindows(const Axis& width, bool isSum, float scale);

  /// Each line that the loops reach is the first of `rows`, which lie `rowPitch` apart.
  struct Lines {
    Progression outer;
    Progression inner;
    int rows;
    int rowPitch;
  };

  /// A maximum drops a NaN, and this tells whether it may have met one.
  bool pool(float* out, const float* in, const Lines& lines) const;

 private:
  template <bool IsSum, int Rows, int Stride>
  bool walk(float* out, const float* in, const Lines& lines) const;

  /// A vector that would pass an end of the line is loaded from inside it, and its lanes are put in order.
  struct Edge {
    simd::U8 order;
    int position;
  };

  int taps_;
  int stride_;
  int outputs_;
  bool isSum_;
  float scale_;
  /// Where the first step starts, such that windows end within their own step.
  int origin_;
  /// The outputs of the steps that need no `Edge`.
  int innerOutputs_;
  /// One before the first step, and two for each of the last two steps.
  Edge edges_[5];
};

}  // namespace smolder::kernels
