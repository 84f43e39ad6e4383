#include "ops/spatial.h"

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"
#include "ops/shape/layout.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

using kernels::AxisMap;

Tensor mapAxis(const Tensor& volume, int a, const AxisMap& map) {
  const Images images(volume);
  const Dims sizes = spatialSizes(volume, kAxes);
  const Tensor out = images.empty(sizes.with(a, map.outLength()), volume.dtype());
  if (volume.size() == 0) {
    fill(out, 0);
  } else if (out.size() > 0) {
    const int inner = elementCount(sizes.slice(a + 1, kAxes)) * images.channels;
    kernels::applyAxisMap(map, out.dtype(), out.data(), images.dense.data(), volume.size() / inner / sizes[a],
                          inner);
  }
  return record(out).wrt(volume, [a, map](Grad g) {
    AxisMap transposed = map;
    transposed.isTransposed = !map.isTransposed;
    return mapAxis(g, a, transposed);
  });
}

bool isIdentity(const AxisMap& map) {
  const Axis& axis = map.axis;
  return axis.input == axis.output && (axis.input == 1 || (axis.kernel == 1 && map.scale == 1));
}

}  // namespace

Dims spatialSizes(const Tensor& x, int dims) {
  return Dims::filled(kAxes - dims, 1) + x.shape().slice(x.rank() - dims, x.rank());
}

Tensor toVolume(const Tensor& x, int dims) {
  requireRank(x, dims + 1, dims + 2);
  const Dims sizes = spatialSizes(x, dims);
  if (sizes.contains(0))
    fail(Fault::Shape, "the last {} dims of shape {} must not be empty", dims, x.shape());
  return reshape(x, Dims::filled(dims + 2 - x.rank(), 1) + x.shape().slice(0, x.rank() - dims) + sizes);
}

Tensor fromVolume(const Tensor& volume, const Tensor& x, int dims) {
  const Dims& shape = volume.shape();
  return reshape(volume, shape.slice(dims + 2 - x.rank(), 2) + shape.slice(2 + kAxes - dims, 2 + kAxes));
}

Dims perAxis(const Dims& given, int dims, const char* name, int least, int unused) {
  if (given.size() != 1 && given.size() != dims)
    fail(Fault::Argument, "{} must be one number or a list of {}, but got {}", name, dims, given);
  for (const int value : given) {
    if (value < least) fail(Fault::Argument, "{} must be at least {}, but got {}", name, least, value);
  }
  return Dims::filled(kAxes - dims, unused) + (given.size() == 1 ? Dims::filled(dims, given[0]) : given);
}

Window windowOver(const Dims& sizes, const Dims& kernel, int dims, const Dims& stride, const Dims& padding,
                  const Dims& dilation) {
  const Dims strides = perAxis(stride, dims, "stride", 1, 1);
  const auto paddingAt = [&](int side) {
    Dims amounts;
    for (int i = side; i < padding.size(); i += 2) amounts.push(padding[i]);
    return perAxis(isPairs(padding, dims) ? amounts : padding, dims, "padding", 0, 0);
  };
  const Dims before = paddingAt(0);
  const Dims after = paddingAt(1);
  const Dims dilations = perAxis(dilation, dims, "dilation", 1, 1);
  Window window;
  for (int a = 0; a < kAxes; ++a) {
    window.axes[a] = {sizes[a], 1, kernel[a], strides[a], before[a], dilations[a], after[a]};
    // No position that a window can name is further than this from any other.
    checkedSize(int64_t{sizes[a]} + before[a] + after[a] + int64_t{kernel[a] - 1} * dilations[a]);
  }
  return window;
}

void countOutputs(Window& window, bool roundsUp) {
  for (Axis& axis : window.axes) {
    const int slack = axis.input + axis.padding + axis.paddingAfter - axis.extent(1);
    if (slack <= (roundsUp ? -axis.stride : -1)) {
      fail(Fault::Shape,
           "a window of {} does not fit a size of {} with padding {}; use a smaller kernel or more padding",
           axis.extent(1), axis.input, Dims{axis.padding, axis.paddingAfter});
    }
    axis.output = (roundsUp ? ceilDiv(slack, axis.stride) : slack / axis.stride) + 1;
    if (roundsUp && int64_t{axis.output - 1} * axis.stride >= axis.input + axis.padding) --axis.output;
    if (axis.output == 1) axis.stride = 1;
  }
}

Images::Images(const Tensor& volume) : channels(isChannelsLast(volume) ? volume.shape()[1] : 1) {
  order = channels > 1 ? channelsLast() : Dims::upTo(volume.rank());
  dense = inOrder(volume.detached(), order);
  count = volume.shape()[0] * volume.shape()[1] / channels;
}

Tensor Images::empty(const Dims& sizes, DType dtype) const {
  return Tensor::empty(resized(dense, sizes), dtype, order);
}

DType exactFloat(DType dtype) {
  return itemSize(dtype) <= 2 || dtype == DType::Float32 ? DType::Float32 : DType::Float64;
}

Tensor mapAxes(const Tensor& volume, const AxisMap* maps) {
  // The innermost axis is the slowest to map, so it is done where the volume is smallest.
  Tensor out = volume;
  for (int step = 0; step < 2 * kAxes; ++step) {
    const bool isShrinking = step < kAxes;
    const int a = isShrinking ? step : 2 * kAxes - 1 - step;
    if (isShrinking == (maps[a].outLength() < maps[a].inLength()) && !isIdentity(maps[a]))
      out = mapAxis(out, a, maps[a]);
  }
  return out;
}

}  // namespace smolder::ops
