// A sparse linear map along one axis, and its transpose. Average pooling and every mode of interpolation
// are one of these for each axis.
#pragma once

#include "kernels/window.h"
#include "runtime/dtype.h"

namespace smolder::kernels {

struct AxisMap {
  enum class Kind : uint8_t { Nearest, NearestExact, Linear, Cubic, WindowSum, Table };

  Kind kind;
  /// Interpolation reads only its two lengths.
  Axis axis;
  /// Input positions per output position.
  double scale = 1;
  bool alignsCorners = false;
  /// Whether shrinking widens the filter.
  bool antialiases = false;
  bool isTransposed = false;
  /// Of a table: `axis.kernel` inputs for each output, and their weights.
  const int32_t* positions = nullptr;
  const double* weights = nullptr;

  int inLength() const { return isTransposed ? axis.output : axis.input; }
  int outLength() const { return isTransposed ? axis.input : axis.output; }
};

/// `in` is dense as [outer, inLength, inner], and `out` likewise. For float32 and float64.
void applyAxisMap(const AxisMap& map, DType dtype, void* out, const void* in, int outer, int inner);

/// Writes what average pooling divides each output by: the taps that lie in the input, or in its padding too.
void countTaps(double* counts, const Axis& axis, bool countsPadding);

}  // namespace smolder::kernels
