// The inner loops of reductions, for kernels/reduce/reduce.cpp.
#pragma once

#include "kernels/reduce/reduce.h"

namespace smolder::kernels {

/// `data` has contiguous rows of a compute dtype.
struct Folds {
  void (*start)(void* totals, int count);
  /// Folds each row into its own total.
  void (*rows)(void* totals, int totalStride, const Plane& data, int rows, int cols);
  /// Folds each column into its own total; those are contiguous.
  void (*columns)(void* totals, const Plane& data, int rows, int cols);
  /// Whether `rows` is quick on rows as short as a vector, if their totals are contiguous.
  bool takesShortRows;
};

Folds foldsFor(Reduction reduction, DType computeType);

}  // namespace smolder::kernels
