#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels::linalg {

/// Points of the second set are compared six vectors at a time, which fills the registers.
constexpr int kDistancePanelBytes = 96;

/// All are dense, and of `dtype`, which is float32 or float64.
struct Distances {
  int batch, rows, cols, depth;
  DType dtype;
  /// [batch, rows, depth].
  const void* points;
  /// [batch, panels, depth, the columns of a panel].
  const void* panels;
  /// [batch, rows, cols].
  void* out;
};

/// Euclidean distances, from differences. Going by products would lose the digits of points that lie close.
void measure(const Distances& distances);

}  // namespace smolder::kernels::linalg
