// Van Herk's method: with the axis cut into blocks as long as the window, each window is the end of one block
// and the start of the next, and two scans give all of those.
#include "ops/pool/long_windows.h"

#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/sort/order.h"

namespace smolder::ops {
namespace {

using kernels::Axis;

/// From this many windows over each element on, the scans beat the direct kernels.
constexpr int kFewestOverlaps = 96;

bool isLong(const Axis& axis) {
  return axis.dilation == 1 && axis.kernel / axis.stride >= kFewestOverlaps && axis.output >= kFewestOverlaps;
}

Tensor foldLast(const Tensor& x, const Axis& axis, bool isMax) {
  const auto padded = [isMax](const Tensor& values, double before, double after) {
    const double amounts[] = {before, after};
    return pad(values, amounts, PadMode::Constant, isMax ? -INFINITY : 0.0);
  };
  const auto scan = [isMax](const Tensor& values) { return (isMax ? cummax : cumsum)(values, -1); };
  const int count = ceilDiv(axis.extent(axis.output), axis.kernel) + 1;
  const double length = static_cast<double>(count) * axis.kernel;
  const Tensor blocks = reshape(padded(x, axis.padding, length - axis.padding - axis.input),
                                x.shape().with(x.rank() - 1, count) + Dims{axis.kernel});
  const auto atWindows = [&](const Tensor& scanned, int first) {
    const Tensor from = narrow(flatten(scanned, -2), -1, first, (axis.output - 1) * axis.stride + 1);
    return squeeze(unfold(from, -1, 1, axis.stride), Dims{-1});
  };
  const Tensor ends = atWindows(flip(scan(flip(blocks, Dims{-1})), Dims{-1}), 0);
  const Tensor starts = atWindows(scan(padded(blocks, 1, -1)), axis.kernel);
  return (isMax ? maximum : add)(ends, starts);
}

}  // namespace

bool hasLongAxis(const kernels::Window& window) {
  return std::any_of(window.axes, window.axes + kernels::kAxes, isLong);
}

Tensor foldLongAxes(const Tensor& volume, kernels::Window& window, bool isMax) {
  Tensor folded = volume;
  for (int a = 0; a < kernels::kAxes; ++a) {
    Axis& axis = window.axes[a];
    if (!isLong(axis)) continue;
    folded = moveDim(foldLast(moveDim(folded, 2 + a, -1), axis, isMax), -1, 2 + a);
    axis = {axis.output, axis.output};
  }
  return folded;
}

}  // namespace smolder::ops
