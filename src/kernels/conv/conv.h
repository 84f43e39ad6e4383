// Convolutions as matrix products. The windows of a few pixels at a time are gathered into rows, in the order
// [depth, height, width, channel], and multiplied by the weights.
#pragma once

#include "kernels/gemm/tiles.h"
#include "kernels/window.h"
#include "runtime/function_ref.h"

namespace smolder::kernels {

/// `in` and `out` are channels-last, and `in` already holds its padding. No size is 0.
struct Convolution {
  Window window;
  int batch;
  int groups;
  /// Of one group.
  int inChannels;
  int outChannels;
  /// From one pixel to the next.
  int inPitch;
  int outPitch;
  /// float32 or float64.
  DType dtype;
  const void* in;
  /// The result; for the weights' gradient, the cotangent.
  void* out;

  int pixels() const { return batch * window.product(&Axis::output); }
  int rowLength() const { return window.product(&Axis::kernel) * inChannels; }
  /// The room for one group's weights as panels, in elements.
  int64_t panelsSize() const { return int64_t{rowLength()} * roundUp(outChannels, kPanelCols); }
};

/// `panels` has each group's weights from `packPanels`. `bias` may be null.
void convolve(const Convolution& conv, const void* panels, const void* bias);

/// Writes the results of some rows, all `outChannels` of each.
using RowProduct = FunctionRef<void(const Matrix& rows, int count, const Target& out, int thread)>;

/// For one group, whose weights only `multiply` knows.
void convolveWith(const Convolution& conv, RowProduct multiply);

/// The weights' gradient is summed in this many parts, for the caller to add up. It depends on the shapes
/// alone.
int gradientParts(const Convolution& conv);

/// Writes [parts, groups * outChannels, rowLength].
void weightGradient(const Convolution& conv, void* gradient);

/// For float32 with one channel in and out of each group. Writes [parts, taps, groups].
void depthwiseWeightGradient(const Convolution& conv, float* gradient);

}  // namespace smolder::kernels
