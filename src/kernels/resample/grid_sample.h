// Reads images at the points of a grid. That is linear in the images, and piecewise polynomial in the points.
#pragma once

#include "kernels/window.h"
#include "runtime/dtype.h"

namespace smolder::kernels {

/// bindings/js/methods/resample.ts lists these in the same order.
enum class GridMode : uint8_t { Linear, Nearest, Cubic };
enum class GridPadding : uint8_t { Zeros, Border, Reflection };

struct GridFilter {
  GridMode mode;
  GridPadding padding;
  bool alignsCorners;
  /// The images' sizes in the order of a point's coordinates: width first.
  Dims sizes;
  /// How many times the result is differentiated by each coordinate.
  int orders[kAxes] = {};
};

/// All are dense, and of `dtype`, which is float32 or float64.
struct GridSampling {
  GridFilter filter;
  int batch;
  int points;
  int channels;
  DType dtype;
  /// [batch, points, coordinates], from -1 to 1 across an image.
  const void* grid;
  /// Channels-last.
  void* images;
  /// [batch, points, channels].
  void* samples;
};

/// Reads `samples` from `images`. The transpose adds `samples` into `images`.
void sampleGrid(const GridSampling& sampling, bool isTransposed);

}  // namespace smolder::kernels
