// The two transposes of a convolution: in its input, and in its filters.
#include "kernels/conv/depthwise.h"
#include "kernels/conv/winograd.h"
#include "kernels/elementwise/arithmetic.h"
#include "primitives/conv/filter_forms.h"
#include "primitives/conv/operands.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/reducing.h"
#include "primitives/views.h"

namespace smolder::ops {
namespace {

/// Along one axis, the inputs that leave `phase` over the stride are reached by evenly spaced taps. They are
/// a convolution of the outputs with those taps, reversed.
struct Phase {
  Phase(const Axis& forward, int phase) {
    axis = {forward.output, ceilDiv(forward.input - phase, forward.stride), 0};
    const auto distanceOf = [&](int tap) { return tap * forward.dilation - forward.padding - phase; };
    // With no dilation, only every stride-th tap need be tried.
    const int step = forward.dilation == 1 ? forward.stride : 1;
    const int skipped = (distanceOf(forward.kernel - 1) % step + int64_t{step}) % step;
    for (int tap = forward.kernel - 1 - skipped; tap >= 0; tap -= step) {
      if (distanceOf(tap) % forward.stride != 0) continue;
      if (++axis.kernel == 1) {
        firstTap = tap;
        axis.padding = distanceOf(tap) / forward.stride;
      } else if (axis.kernel == 2) {
        tapStep = tap - firstTap;
        axis.dilation = axis.padding - distanceOf(tap) / forward.stride;
      }
    }
  }

  /// Whether `other`, which is `distance` phases on, differs only in taking the taps that far on.
  bool isFollowedBy(const Phase& other, int distance) const {
    return other.firstTap == firstTap + distance && other.axis.output == axis.output &&
           other.axis.kernel == axis.kernel && other.axis.padding == axis.padding;
  }

  Axis axis;
  int firstTap = 0;
  int tapStep = -1;
};

/// Adds each tap's product to the positions that it reaches. The phases would multiply a weight that is not
/// finite by their padding, and give NaN elsewhere too.
void spreadTaps(const Tensor& x, const Tensor& y, const Tensor& filters, const Window& window) {
  for (int index = 0; index < window.product(&Axis::kernel); ++index) {
    Window pointwise;
    Tensor tap = filters;
    Tensor source = y;
    Tensor target = x;
    for (int a = kAxes - 1, rest = index; a >= 0; rest /= window.axes[a--].kernel) {
      const Axis& axis = window.axes[a];
      const int first = rest % axis.kernel * axis.dilation - axis.padding;
      const kernels::Span kept = kernels::stepsInside(first, axis.stride, axis.output, axis.input);
      pointwise.axes[a] = {kept.size(), kept.size()};
      tap = slicedView(tap, 3 + a, rest % axis.kernel, 1);
      source = slicedView(source, 2 + a, kept.begin, kept.size());
      target = slicedView(target, 2 + a, first + kept.begin * axis.stride, kept.size(), axis.stride);
    }
    if (target.size() > 0)
      fill(target, map2(kernels::kAdd, x.dtype(), target, correlate(source, tap, {}, pointwise)));
  }
}

/// In a channels-last result, neighbouring phases along the width lie as more channels of one pixel would.
/// So `count` of them are one convolution, which writes in place.
void correlatePhases(const Tensor& target, const Tensor& y, const Tensor& taps, const Tensor& bias,
                     const Window& window, int count, int tapStride) {
  Layout joined = target.layout();
  joined.shape[1] *= count;
  joined.strides[1] = 1;
  Layout blocks = taps.layout();
  blocks.shape[0] = count;
  blocks.strides[0] = tapStride;
  const Tensor biases = bias ? rowMajor(bias.view(bias.layout().expanded({count, bias.size()}))) : bias;
  correlateInto(target.view(joined), y, taps.view(blocks), biases, 1, window);
}

void correlateByPhases(const Tensor& x, const Tensor& y, const Tensor& filters, const Tensor& bias,
                       const Window& window) {
  const int outputs = filters.shape()[1];
  const bool canJoin = filters.shape()[0] == 1 && (outputs == 1 || x.strides()[1] == 1);
  // Every phase reads the input, so it is put in their order once.
  const bool isPlanar =
      correlateOrder(y, permutedView(filters, {0, 2, 1, 3, 4, 5}), window, true) != channelsLast() &&
      !(canJoin && window.axes[2].stride > kFewOutputs);
  const Tensor in = denseIn(y, isPlanar ? Dims::upTo(y.rank()) : channelsLast());
  Dims counts;
  for (const Axis& axis : window.axes) counts.push(std::min(axis.stride, axis.input));
  for (int index = 0, joined = 1; index < elementCount(counts); index += joined) {
    Window part;
    Tensor taps = filters;
    Tensor target = x;
    for (int a = kAxes - 1, rest = index; a >= 0; rest /= counts[a--]) {
      const Phase phase(window.axes[a], rest % counts[a]);
      part.axes[a] = phase.axis;
      taps = slicedView(taps, 3 + a, phase.firstTap, phase.axis.kernel, phase.tapStep);
      target = slicedView(target, 2 + a, rest % counts[a], phase.axis.output, window.axes[a].stride);
    }
    joined = 1;
    if (taps.size() == 0) {
      fillWithBias(target, bias);
    } else if (isPlanar || !canJoin) {
      fill(target, correlate(in, taps, bias, part));
    } else {
      const int first = index % counts[2];
      const Phase phase(window.axes[2], first);
      while (first + joined < counts[2] && phase.isFollowedBy({window.axes[2], first + joined}, joined))
        ++joined;
      correlatePhases(target, in, taps, bias, part, joined, filters.strides().back());
    }
  }
}

}  // namespace

Tensor correlateBack(const Tensor& y, const Tensor& filters, const Tensor& bias, const Window& window,
                     ResultHook* hook) {
  const Tensor values = decoded(filters);
  const Tensor transposed = permutedView(values, {0, 2, 1, 3, 4, 5});
  const Dims order = correlateOrder(y, filters, window, true);
  const bool isFinite = areFinite(values);
  if (isFinite && window.each(&Axis::stride) == Dims{1, 1, 1}) {
    Window reversed;
    Tensor taps = transposed;
    for (int a = 0; a < kAxes; ++a) {
      reversed.axes[a] = Phase(window.axes[a], 0).axis;
      taps = slicedView(taps, 3 + a, window.axes[a].kernel - 1, window.axes[a].kernel, -1);
    }
    return correlate(y, taps, bias, reversed, hook);
  }
  const Dims shape =
      Dims{y.shape()[0], transposed.shape()[0] * transposed.shape()[1]} + window.each(&Axis::input);
  const Tensor x = Tensor::empty(shape, y.dtype(), order);
  if (isFinite && y.size() > 0) {
    correlateByPhases(x, y, transposed, bias, window);
  } else {
    fillWithBias(x, bias);
    spreadTaps(x, y, transposed, window);
  }
  return ResultHook::applyTo(hook, x);
}

Tensor correlateFilters(const Tensor& x, const Tensor& y, int groups, const Window& window) {
  const Dims shape = Dims{y.shape()[1], x.shape()[1] / groups} + window.each(&Axis::kernel);
  Tensor gradient = Tensor::empty(shape, x.dtype());
  if (x.size() == 0 || y.size() == 0) {
    fill(gradient, 0);
    return gradient;
  }
  const Tensor cotangent = denseIn(y, channelsLast());
  const bool isDepthwise = groups > 1 && shape[0] == groups && shape[1] == 1 && x.dtype() == DType::Float32;
  // Strides of dims of size 1 are arbitrary, and the kernels read them.
  ConvOperands operands(x,
                        cotangent.view({y.shape(), Layout::dense(y.shape(), channelsLast()).strides,
                                        cotangent.layout().offset}),
                        groups, window);
  operands.read(x, isDepthwise);
  const kernels::Convolution& conv = operands.conv;
  const Tensor parts = Tensor::empty(Dims{kernels::gradientParts(conv)} + shape, x.dtype(),
                                     isDepthwise ? Dims{0, 3, 4, 5, 2, 1} : Dims{0, 1, 3, 4, 5, 2});
  if (isDepthwise) {
    kernels::depthwiseWeightGradient(conv, parts.data<float>());
  } else if (!kernels::suitsWinograd(conv) || !kernels::weightGradientByWinograd(conv, parts.data<float>())) {
    kernels::weightGradient(conv, parts.data());
  }
  const Tensor sums = parts.shape()[0] == 1 ? parts : totalsOf(Reduction::Sum, parts, {parts, Dims{0}});
  fill(gradient, sums.view(sums.layout().selected(0, 0)));
  return gradient;
}

}  // namespace smolder::ops
