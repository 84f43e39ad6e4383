// The attributes that say how a window slides, which convolutions and pools share.
#pragma once

#include "graph/call.h"
#include "kernels/quant/grid.h"

/// For a row of the operator table.
#define SMOLDER_WINDOW_ATTRIBUTES \
  "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides"

namespace smolder::onnx {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

/// Checked, with the defaults filled in. Each list has one entry for each spatial dim.
struct Sliding {
  /// Over spatial `sizes`. `kernel` is what the weight's shape or the attribute gives.
  Sliding(const graph::Call& c, const Dims& sizes, const Dims& kernel);

  /// How far the window reaches along a spatial dim.
  int extent(int dim) const;
  /// Splits padding between the two ends, as `autoPad` says.
  void spread(int dim, int64_t total);
  /// {before, after} of the first dim, then of the next, as the ops take it.
  Dims padding() const;
  /// How many times the window fits along a spatial dim of `size`.
  int outputs(int dim, int size) const;

  int dims;
  AutoPad autoPad;
  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
};

/// The sizes after the batch and the channels, of which there must be one to three.
Dims spatialSizesOf(const Tensor& x);

/// Conv with the node's attributes. `bias` may be missing, and `grid` is as for `convOnGrid`.
Tensor convolve(const graph::Call& c, const Tensor& x, const Tensor& weight, const Tensor& bias,
                const kernels::Grid& grid = {});

}  // namespace smolder::onnx
