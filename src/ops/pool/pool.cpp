#include "ops/pool/pool.h"

#include "autodiff/record.h"
#include "kernels/pool/max_pool.h"
#include "kernels/pool/separable_pool.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/pool/long_windows.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/spatial.h"

namespace smolder::ops {
namespace {

using kernels::AxisMap;

Window slidingWindow(const Tensor& volume, int dims, const Dims& kernel, const Dims& stride,
                     const Dims& padding, const Dims& dilation, bool ceilMode) {
  Window window = windowOver(spatialSizes(volume, kAxes), perAxis(kernel, dims, "kernelSize", 1, 1), dims,
                             stride, padding, dilation);
  countOutputs(window, ceilMode);
  for (const Axis& axis : window.axes) {
    if (!isPairs(padding, dims) && axis.padding > axis.kernel / 2) {
      fail(Fault::Argument, "padding {} must be at most half of kernelSize {}, or be [before, after] pairs",
           axis.padding, axis.kernel);
    }
    if (std::max(axis.padding, axis.paddingAfter) >= axis.extent(1))
      fail(Fault::Argument, "padding {} must be smaller than the window of {}", padding, axis.extent(1));
    // Only taps further apart than the input is long can all miss it.
    for (int output = 0; axis.dilation > axis.input && output < axis.output; ++output) {
      if (axis.reach(output).count == 0)
        fail(Fault::Shape, "with dilation {}, a window holds only padding; use a smaller one", axis.dilation);
    }
  }
  return window;
}

Window adaptiveWindow(const Tensor& volume, int dims, const Dims& size) {
  const Dims outputs = perAxis(size, dims, "size", 0, 1);
  elementCount(resized(volume, outputs));
  Window window;
  for (int a = 0; a < kAxes; ++a) {
    const int input = volume.shape()[2 + a];
    const int even = outputs[a] > 0 && input % outputs[a] == 0 ? input / outputs[a] : 0;
    window.axes[a] = {input, outputs[a], even, even > 0 && outputs[a] > 1 ? even : 1};
  }
  return window;
}

bool isGlobal(const Window& window) {
  return std::all_of(window.axes, window.axes + kAxes, [](const Axis& axis) {
    return axis.kernel == axis.input && axis.output == 1 && !axis.isPadded();
  });
}

/// Moves values from the positions in `indices`, or with `spreads` back to them. Each is the other's
/// gradient.
Tensor moveAtIndices(const Tensor& x, const Tensor& indices, const Window& window, bool spreads) {
  const Images places(indices);
  const Tensor in = inOrder(cast(x.detached(), widened(x.dtype())), places.order);
  const Tensor out = places.empty(window.each(spreads ? &Axis::input : &Axis::output), in.dtype());
  (spreads ? kernels::spreadPooled : kernels::pickPooled)(
      {window, places.count, places.channels, in.dtype(), (spreads ? out : in).data(),
       (spreads ? in : out).data(), places.dense.data<int32_t>()});
  return record(out).wrt(x, [=](Grad g) { return moveAtIndices(g, indices, window, !spreads); });
}

/// What max pooling compares. Codes that share one scale are in the order of their values.
Tensor comparedVolume(const Tensor& x, int dims) {
  return toVolume(isPerTensor(x) && !isTracked(x) ? intRepr(x) : dequantize(x), dims);
}

Tensors maxOver(const Tensor& x, const Tensor& volume, int dims, const Window& window, bool givesIndices) {
  const DType dtype = volume.dtype();
  const auto finish = [&](const Tensor& maxima) {
    return fromVolume(isQuantized(x.dtype()) && !isFloat(dtype) ? withCodes(x, maxima) : maxima, x, dims);
  };
  const bool needsIndices = givesIndices || isTracked(x);
  // A reduction would spend a short line's time on starting and ending it.
  const bool isShort = dims == 1 && dtype == DType::Float32 && window.axes[2].input <= 32;
  if (!needsIndices && isGlobal(window) && !isShort) return {finish(max(volume, Dims{2, 3, 4}, true))};
  if (!needsIndices && isFloat(dtype) && hasLongAxis(window)) {
    Window rest = window;
    const Tensor folded = foldLongAxes(volume, rest, true);
    return maxOver(x, folded, dims, rest, false);
  }
  if (dtype == DType::Uint64)
    fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);
  const Images images(cast(volume.detached(), dtype == DType::Int64 ? dtype : exactFloat(dtype)));
  const Tensor values = images.empty(window.each(&Axis::output), images.dense.dtype());
  const Tensor indices = needsIndices ? images.empty(window.each(&Axis::output), DType::Int32) : Tensor();
  if (values.size() > 0) {
    kernels::maxPool({window, images.count, images.channels, values.dtype(), images.dense.data(),
                      values.data(), indices ? indices.data<int32_t>() : nullptr});
  }
  const auto toWinners = [indices, window](Grad g) { return moveAtIndices(g, indices, window, true); };
  const Tensor maxima = finish(record(cast(values, dtype)).wrt(volume, toWinners));
  if (!givesIndices) return {maxima};
  return {maxima, fromVolume(indices, x, dims)};
}

Tensor sumWindows(const Tensor& volume, const Window& window, bool isTransposed) {
  AxisMap maps[kAxes];
  for (int a = 0; a < kAxes; ++a)
    maps[a] = {.kind = AxisMap::Kind::WindowSum, .axis = window.axes[a], .isTransposed = isTransposed};
  return mapAxes(volume, maps);
}

/// What each sum is divided by; a weak scalar if that is the same for all.
Tensor divisorOf(const Window& window, bool countsPadding, DType dtype) {
  Tensor divisor = 1;
  for (int a = 0; a < kAxes; ++a) {
    const Axis& axis = window.axes[a];
    const bool overhangs = axis.extent(axis.output) > axis.input + axis.padding + axis.paddingAfter;
    if (axis.kernel > 0 && !(countsPadding ? overhangs : axis.isPadded())) {
      divisor = divisor.isWeak() ? Tensor(divisor.item() * axis.kernel) : mul(divisor, axis.kernel);
      continue;
    }
    const Tensor counts = Tensor::empty(Dims{1, 1, 1}.with(a, axis.output), DType::Float64);
    kernels::countTaps(counts.data<double>(), axis, countsPadding);
    divisor = mul(divisor, cast(counts, dtype));
  }
  return divisor;
}

Tensor meanOver(const Tensor& volume, const Window& window, bool countsPadding) {
  if (isGlobal(window)) return mean(volume, Dims{2, 3, 4}, true);
  const Tensor divisor = divisorOf(window, countsPadding, volume.dtype());
  if (hasLongAxis(window)) {
    Window rest = window;
    const Tensor folded = foldLongAxes(volume, rest, false);
    return div(sumWindows(folded, rest, false), divisor);
  }
  const Images images(volume);
  Tensor means;
  if (volume.dtype() == DType::Float32 && window.axes[2].kernel > 0) {
    means = images.empty(window.each(&Axis::output), DType::Float32);
    if (means.size() > 0) {
      kernels::poolSums(
          {window, images.count, images.channels, means.dtype(), images.dense.data(), means.data()},
          divisor.isWeak() ? 1 / divisor.item() : 1);
    }
    if (!divisor.isWeak()) means = div(means, divisor);
  } else {
    means = div(sumWindows(images.dense, window, false), divisor);
  }
  return record(means).wrt(volume, [=](Grad g) { return sumWindows(div(g, divisor), window, true); });
}

/// The mean of integers is truncated.
Tensor averageOver(const Tensor& x, const Tensor& volume, int dims, const Window& window,
                   bool countsPadding) {
  const Tensor wide = cast(volume, isFloat(x.dtype()) ? widened(x.dtype()) : DType::Float64);
  return fromVolume(cast(meanOver(wide, window, countsPadding), x.dtype()), x, dims);
}

}  // namespace

Tensors maxPool(const Tensor& x, int dims, const Dims& kernel, const Dims& stride, const Dims& padding,
                const Dims& dilation, bool ceilMode, bool givesIndices) {
  const Tensor volume = comparedVolume(x, dims);
  return maxOver(x, volume, dims, slidingWindow(volume, dims, kernel, stride, padding, dilation, ceilMode),
                 givesIndices);
}

Tensor avgPool(const Tensor& x, int dims, const Dims& kernel, const Dims& stride, const Dims& padding,
               const Dims& dilation, bool ceilMode, bool countsPadding) {
  const Tensor volume = toVolume(x, dims);
  return averageOver(x, volume, dims,
                     slidingWindow(volume, dims, kernel, stride, padding, dilation, ceilMode), countsPadding);
}

Tensor adaptiveMaxPool(const Tensor& x, int dims, const Dims& size) {
  const Tensor volume = comparedVolume(x, dims);
  return maxOver(x, volume, dims, adaptiveWindow(volume, dims, size), false)[0];
}

Tensor adaptiveAvgPool(const Tensor& x, int dims, const Dims& size) {
  const Tensor volume = toVolume(x, dims);
  return averageOver(x, volume, dims, adaptiveWindow(volume, dims, size), true);
}

}  // namespace smolder::ops
