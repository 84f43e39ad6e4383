// A convolution is linear in its input and in its weight. With its two transposes that makes three maps, and
// the gradients of each are the other two.
#include "ops/conv/conv.h"

#include <algorithm>

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/spatial.h"
#include "primitives/correlate.h"
#include "primitives/fusion.h"
#include "primitives/integer_weights.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

/// Of the forward convolution, also where it is run backwards.
struct Geometry {
  Window window;
  int groups;
  /// float32 or float64.
  DType dtype;
};

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, const Geometry& geometry,
                bool isBack, Grid grid = {});

/// `x` is on the side of the window's inputs, and `y` on that of its outputs.
Tensor weightGradient(const Tensor& x, const Tensor& y, const Geometry& geometry) {
  return record(correlateFilters(cast(x.detached(), geometry.dtype), cast(y.detached(), geometry.dtype),
                                 geometry.groups, geometry.window))
      .wrt(x, [y, geometry](Grad g) { return convolve(y, g, {}, geometry, true); })
      .wrt(y, [x, geometry](Grad g) { return convolve(x, g, {}, geometry, false); });
}

/// Whether the integer kernels take a weight as it is. The few values of a depthwise one are not worth it.
bool staysQuantized(const Tensor& weight, const Geometry& geometry, bool isBack) {
  if (!isQuantized(weight.dtype()) || isBack || geometry.dtype != DType::Float32) return false;
  if (geometry.groups > 1 && (weight.shape()[1] == 1 || weight.scheme().blockSize > 0)) return false;
  return QuantizedWeights::accepts(weight);
}

/// [groups, outputs, inputs, depth, height, width], with no history.
Tensor filtersOf(const Tensor& weight, int groups) {
  Layout layout = weight.layout();
  layout.shape[0] /= groups;
  layout.shape.insert(0, groups);
  layout.strides.insert(0, layout.shape[1] * layout.strides[0]);
  return isGrouped(weight) ? weight.view(layout, weight.scheme().dim + 1) : weight.view(layout);
}

struct Correlation {
  Window window;
  bool isBack;
  Grid grid;
};

/// `inputs` are the input in the compute dtype, the filters and the bias.
Tensor runCorrelation(const Tensor* inputs, const void* settings, ResultHook* hook) {
  const auto& [window, isBack, grid] = *static_cast<const Correlation*>(settings);
  return isBack ? correlateBack(inputs[0], inputs[1], inputs[2], window, hook)
                : correlate(inputs[0], inputs[1], inputs[2], window, hook, grid);
}

/// Unrecorded. A large float32 one may wait for the elementwise ops that follow it.
Tensor correlation(const Tensor (&inputs)[kMaxPendingInputs], const Correlation& settings) {
  static_assert(sizeof settings <= kProductSettingsBytes);
  const Tensor& x = inputs[0];
  const Tensor& filters = inputs[1];
  const auto& [window, isBack, grid] = settings;
  if (Deferral::mode == Deferral::Off || x.dtype() != DType::Float32 || filters.size() == 0)
    return runCorrelation(inputs, &settings, nullptr);
  const int channels = filters.shape()[0] * filters.shape()[isBack ? 2 : 1];
  return deferProduct(
      {runCorrelation, Dims{x.shape()[0], channels} + window.each(isBack ? &Axis::input : &Axis::output),
       correlateOrder(x, filters, window, isBack),
       std::max(filters.size() / channels / (isBack ? window.axes[2].stride : 1), 1)},
      inputs, &settings, sizeof settings);
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, const Geometry& geometry,
                bool isBack, Grid grid) {
  // The integer kernels would round an input that has several scales.
  const bool isIntegral =
      (!isQuantized(x.dtype()) || gridOf(x)) && staysQuantized(weight.detached(), geometry, isBack);
  if (isIntegral && !grid) grid = gridOf(x);
  const Tensor filters = filtersOf(isIntegral ? weight : dequantize(weight.detached()), geometry.groups);
  const Tensor addend = bias ? contiguous(cast(bias.detached(), geometry.dtype)) : bias;
  return record(correlation({cast(x.detached(), geometry.dtype), filters, addend},
                            {geometry.window, isBack, grid}))
      .wrt(x, [weight, geometry, isBack](Grad g) { return convolve(g, weight, {}, geometry, !isBack); })
      .wrt(weight,
           [x, geometry, isBack](Grad g) { return weightGradient(isBack ? g : x, isBack ? x : g, geometry); })
      .wrt(bias, [](Grad g) { return sum(g, Dims{0, 2, 3, 4}, false); });
}

/// The checked operands of either kind of convolution.
struct Operands {
  Operands(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, int groups, bool isTransposed)
      : volume(toVolume(x, dims)) {
    requireRank(weight, dims + 2, dims + 2, "the weight");
    filters = toVolume(weight, dims);
    if (groups < 1) fail(Fault::Argument, "groups must be at least 1, but got {}", groups);
    const Dims& shape = weight.shape();
    if (shape[0] % groups != 0)
      fail(Fault::Shape, "the first dim of the weight's shape {} must be a multiple of groups, {}", shape,
           groups);
    const int64_t grouped = int64_t{shape[1]} * groups;
    const int64_t inputs = isTransposed ? shape[0] : grouped;
    const int64_t outputs = isTransposed ? grouped : shape[0];
    if (volume.shape()[1] != inputs) {
      fail(Fault::Shape, "a weight of shape {} with groups {} takes {} channels, but shape {} has {}", shape,
           groups, inputs, x.shape(), volume.shape()[1]);
    }
    if (const Dims wanted{checkedSize(outputs)}; bias && bias.shape() != wanted)
      fail(Fault::Shape, "the bias must have shape {}, but has shape {}", wanted, bias.shape());
    dtype = resultType(x, weight, bias);
    if (dtype == DType::Bool)
      fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);
  }

  Tensor run(const Tensor& bias, const Window& window, int groups, bool isTransposed,
             const Grid& grid = {}) const {
    // Integers are exact in float64 up to 2^53, and wrap on the way back.
    const Geometry geometry{window, groups, isFloat(dtype) ? widened(dtype) : DType::Float64};
    const Tensor y = convolve(volume, filters, bias, geometry, isTransposed, grid);
    return cast(isFloat(dtype) ? y : cast(y, DType::Int64), dtype);
  }

  Tensor volume;
  Tensor filters;
  DType dtype;
};

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
            const Dims& dilation, int groups, const std::optional<Dims>& padding) {
  return convOnGrid(x, weight, bias, dims, stride, dilation, groups, padding, {});
}

Tensor convOnGrid(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
                  const Dims& dilation, int groups, const std::optional<Dims>& padding, const Grid& grid) {
  const Operands operands(x, weight, bias, dims, groups, false);
  Window window = windowOver(spatialSizes(x, dims), spatialSizes(weight, dims), dims, stride,
                             padding.value_or(Dims{0}), dilation);
  if (padding) {
    countOutputs(window, false);
  } else {
    for (Axis& axis : window.axes) {
      if (axis.stride != 1) fail(Fault::Argument, "padding \"same\" needs a stride of 1, but got {}", stride);
      axis.padding = (axis.extent(1) - 1) / 2;
      axis.output = axis.input;
    }
  }
  return fromVolume(operands.run(bias, window, groups, false, grid), x, dims);
}

Tensor convTranspose(const Tensor& x, const Tensor& weight, const Tensor& bias, int dims, const Dims& stride,
                     const Dims& dilation, int groups, const Dims& padding, const Dims& outputPadding) {
  const Operands operands(x, weight, bias, dims, groups, true);
  Window window =
      windowOver(spatialSizes(x, dims), spatialSizes(weight, dims), dims, stride, padding, dilation);
  const Dims extras = perAxis(outputPadding, dims, "outputPadding", 0, 0);
  for (int a = 0; a < kAxes; ++a) {
    Axis& axis = window.axes[a];
    if (extras[a] >= axis.stride && extras[a] >= axis.dilation) {
      fail(Fault::Argument, "outputPadding {} must be smaller than stride {} or dilation {}", extras[a],
           axis.stride, axis.dilation);
    }
    const int whole = checkedSize(int64_t{axis.input - 1} * axis.stride + axis.extent(1) + extras[a]);
    axis.output = axis.input;
    axis.input = whole - axis.padding - axis.paddingAfter;
    if (axis.input < 1) {
      fail(Fault::Shape, "padding {} leaves nothing of a size of {}; use less",
           Dims{axis.padding, axis.paddingAfter}, whole);
    }
  }
  return fromVolume(operands.run(bias, window, groups, true), x, dims);
}

}  // namespace smolder::ops
