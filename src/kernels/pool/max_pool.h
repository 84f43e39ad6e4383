// Max pooling for any window, and moving values to and from the positions that it picked.
#pragma once

#include "kernels/window.h"
#include "runtime/dtype.h"

namespace smolder::kernels {

/// `whole` and `pooled` are dense, as [images, depth, height, width, channels]. `indices` lies as `pooled`
/// does, and holds positions within an image.
struct Pooling {
  Window window;
  int images;
  int channels;
  DType dtype;
  void* whole;
  void* pooled;
  int32_t* indices = nullptr;
};

/// For float32, float64 and int64. The first of equals wins, and so does the first NaN. `indices` may be
/// missing. Every window must hold an element.
void maxPool(const Pooling& pooling);

/// Reads `pooled` from `whole`. For float32 and float64.
void pickPooled(const Pooling& pooling);

/// Its transpose: `whole` becomes zeros plus `pooled`.
void spreadPooled(const Pooling& pooling);

}  // namespace smolder::kernels
