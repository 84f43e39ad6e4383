// Pools bilinear samples of boxes of images into bins.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

struct RoiFilter {
  /// Rows and then columns: of an image, and of a box's bins.
  int sizes[2];
  int bins[2];
  /// Pixels per unit of the boxes.
  double scale;
  /// Along each side of a bin. Below 1, a bin takes about one sample a pixel.
  int samples;
  bool isAligned;
  /// As in ONNX, the largest of the weighted pixels in place of their mean.
  bool isMax;
};

/// All are dense, and of `dtype`, which is float32 or float64.
struct RoiPooling {
  const RoiFilter& filter;
  int count;
  int channels;
  DType dtype;
  /// [count, 4]: x1, y1, x2 and y2.
  const void* boxes;
  const int32_t* imageNumbers;
  /// Both are channels-last.
  void* images;
  void* pooled;
};

/// Writes `pooled`. The transpose adds `pooled` into `images`.
void alignRois(const RoiPooling& pooling, bool isTransposed);

}  // namespace smolder::kernels
