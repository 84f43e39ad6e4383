#include "primitives/correlate.h"

#include "kernels/conv/stencil.h"
#include "kernels/conv/winograd.h"
#include "primitives/map.h"
#include "primitives/quantized_product.h"
#include "primitives/reducing.h"
#include "primitives/views.h"
#include "runtime/allocator.h"
#include "tensor/derived.h"

namespace smolder::ops {
namespace {

using kernels::Convolution;

/// With no more outputs to a group than this, a matrix product would leave half of its lanes idle.
constexpr int kFewOutputs = 4;

void fillWithBias(const Tensor& volume, const Tensor& bias) {
  fill(volume, bias ? reshaped(bias, {bias.size(), 1, 1, 1}) : Tensor(0));
}

/// Sets up a convolution over a channels-last copy of `x` with its padding, unless `x` is that already.
struct Padded {
  Padded(const Tensor& x, const Tensor& y, int groups, const Window& window, bool mayUseWinograd)
      : conv{window,
             x.shape()[0],
             groups,
             x.shape()[1] / groups,
             y.shape()[1] / groups,
             x.shape()[1],
             y.shape()[1],
             x.dtype(),
             nullptr,
             y.data()},
        usesWinograd(mayUseWinograd && kernels::suitsWinograd(conv)) {
    Layout inside = x.layout();
    Dims starts;
    const Dims tiled = usesWinograd ? kernels::winogradInputSizes(conv) : Dims();
    for (int a = 0; a < kAxes; ++a) {
      Axis& axis = conv.window.axes[a];
      const int extent = usesWinograd ? tiled[a] : axis.extent(axis.output);
      // What no window reaches may stay, if that saves a copy.
      axis.input = axis.padding == 0 && axis.stride > 1 ? std::max(extent, axis.input) : extent;
      const kernels::Span kept = kernels::stepsInside(-axis.padding, 1, axis.input, x.shape()[2 + a]);
      inside = inside.sliced(2 + a, kept.begin - axis.padding, kept.size());
      starts.push(kept.begin);
      axis.padding = 0;
    }
    const Dims shape = resized(x, conv.window.each(&Axis::input));
    if (shape == inside.shape) {
      input = denseIn(x.view(inside), channelsLast());
    } else {
      input = Tensor::empty(shape, x.dtype(), channelsLast());
      Tensor rest = input;
      for (int dim = 2; dim < shape.size(); ++dim) {
        const int start = starts[dim - 2];
        const int end = start + inside.shape[dim];
        if (start > 0) fill(slicedView(rest, dim, 0, start), 0);
        if (end < shape[dim]) fill(slicedView(rest, dim, end, shape[dim] - end), 0);
        rest = slicedView(rest, dim, start, end - start);
      }
      fill(rest, x.view(inside));
    }
    conv.in = input.data();
  }

  Convolution conv;
  bool usesWinograd;
  Tensor input;
};

/// Each filter as a row, in the order of a gathered window.
Tensor asRows(const Tensor& filters) { return permutedView(filters, {0, 1, 3, 4, 5, 2}); }

void packFilters(void* to, const Tensor& filters, const Convolution& conv) {
  const Tensor rows = rowMajor(asRows(filters));
  const kernels::Matrix columns{rows.data(), 1, conv.rowLength(), rows.dtype()};
  for (int group = 0; group < conv.groups; ++group) {
    kernels::packPanels(kernels::advance(to, group * conv.panelsSize(), itemSize(conv.dtype)),
                        columns.from(0, group * conv.outChannels), conv.rowLength(), conv.outChannels,
                        conv.dtype);
  }
}

bool convolveByWinograd(const Convolution& conv, const Tensor& filters, const Tensor& bias) {
  const uint64_t bytes = kernels::winogradWeightsSize(conv) * sizeof(float);
  const Ref<Storage> weights =
      derivedForm(filters, {Form::WinogradPanels, kernels::winogradVariant(conv)}, bytes, [&](void* to) {
        const Scratch<float> panels(conv.panelsSize());
        packFilters(panels.data(), filters, conv);
        kernels::transformWeights(conv, static_cast<float*>(to), panels.data());
      });
  return kernels::convolveByWinograd(conv, reinterpret_cast<float*>(weights->data()),
                                     bias ? bias.data<float>() : nullptr);
}

void convolveDirectly(const Convolution& conv, const Tensor& filters, const Tensor& bias) {
  const int size = itemSize(conv.dtype);
  const Ref<Storage> panels =
      derivedForm(filters, {Form::FilterPanels, size}, conv.panelsSize() * conv.groups * size,
                  [&](void* to) { packFilters(to, filters, conv); });
  kernels::convolve(conv, panels->data(), bias ? bias.data() : nullptr);
}

void convolveIntegers(const Convolution& all, const Tensor& filters, const Tensor& bias,
                      const Tensor& source) {
  const Tensor rows = asRows(filters);
  Convolution conv = all;
  conv.groups = 1;
  for (int group = 0; group < all.groups; ++group) {
    const QuantizedWeights weights(
        rows.view(rows.layout().selected(0, group), std::max(rows.scheme().dim - 1, -1)), source);
    const float* addend = bias ? bias.data<float>() + group * conv.outChannels : nullptr;
    conv.in = static_cast<const float*>(all.in) + group * conv.inChannels;
    conv.out = static_cast<float*>(all.out) + group * conv.outChannels;
    kernels::convolveWith(conv,
                          [&](const kernels::Matrix& in, int count, const kernels::Target& out, int thread) {
                            weights.multiply(static_cast<const float*>(in.data), in.rowStride, count,
                                             static_cast<float*>(out.data), out.rowStride, addend, thread);
                          });
  }
}

/// Nothing if the stencil kernel does not suit.
Tensor correlateByStencil(const Tensor& x, const Tensor& filters, const Tensor& bias, Window window) {
  const int groups = filters.shape()[0];
  const int outputs = filters.shape()[1];
  const int inputs = filters.shape()[2];
  const Dims sizes = window.each(&Axis::output);
  const bool isDepthwise = inputs == 1 && groups > 1;
  const bool isFlat = window.axes[0].input == 1 && window.axes[0].kernel == 1 && !window.axes[0].isPadded();
  if (x.dtype() != DType::Float32 || !(isDepthwise || (outputs <= kFewOutputs && isFlat && sizes[2] >= 4)))
    return {};
  // A group's planes lie one after another, just as the depths of a volume do.
  if (inputs > 1) window.axes[0] = {inputs, 1, inputs};
  const int channels = isDepthwise && outputs == 1 && isChannelsLast(x) ? groups : 1;
  if (!kernels::suitsStencil(window, channels)) return {};

  const int taps = window.product(&Axis::kernel);
  const Tensor weights =
      Tensor::empty({groups * outputs, 1 + taps}, DType::Float32, channels > 1 ? Dims{1, 0} : Dims{0, 1});
  fill(weights.view(weights.layout().selected(1, 0)), bias ? bias : Tensor(0));
  fill(reshaped(slicedView(weights, 1, 1, taps), filters.shape()), filters);
  const Dims order = channels > 1 ? channelsLast() : Dims::upTo(x.rank());
  const Tensor in = denseIn(x, order);
  Tensor y = Tensor::empty(Dims{x.shape()[0], groups * outputs} + sizes, DType::Float32, order);
  kernels::runStencil({window, x.shape()[0] * groups / channels, channels, in.data<float>(), y.data<float>(),
                       nullptr, weights.data<float>(), groups * outputs / channels, outputs});
  return y;
}

/// Along one axis, the inputs that leave `phase` over the stride are reached by evenly spaced taps. They are
/// a convolution of the outputs with those taps, reversed.
struct Phase {
  Phase(const Axis& forward, int phase) {
    axis = {forward.output, ceilDiv(forward.input - phase, forward.stride), 0};
    for (int tap = forward.kernel - 1; tap >= 0; --tap) {
      const int distance = tap * forward.dilation - forward.padding - phase;
      if (distance % forward.stride != 0) continue;
      if (++axis.kernel == 1) {
        firstTap = tap;
        axis.padding = distance / forward.stride;
      } else if (axis.kernel == 2) {
        tapStep = tap - firstTap;
        axis.dilation = axis.padding - distance / forward.stride;
      }
    }
  }

  Axis axis;
  int firstTap = 0;
  int tapStep = -1;
};

Tensor correlateWhole(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                      const Tensor& source) {
  const bool hasWork = x.size() > 0 && filters.size() > 0;
  const bool isIntegral = isQuantized(filters.dtype());
  if (hasWork && !isIntegral) {
    if (Tensor y = correlateByStencil(x, filters, bias, window)) return y;
  }
  const int groups = filters.shape()[0];
  Tensor y = Tensor::empty(Dims{x.shape()[0], groups * filters.shape()[1]} + window.each(&Axis::output),
                           x.dtype(), channelsLast());
  if (!hasWork) {
    fillWithBias(y, bias);
    return y;
  }
  const Padded padded(x, y, groups, window, !isIntegral);
  if (isIntegral) {
    convolveIntegers(padded.conv, filters, bias, source);
  } else if (!padded.usesWinograd || !convolveByWinograd(padded.conv, filters, bias)) {
    convolveDirectly(padded.conv, filters, bias);
  }
  return y;
}

Tensor correlateBackWhole(const Tensor& y, const Tensor& filters, const Tensor& bias, const Window& window,
                          const Tensor& source) {
  const Tensor transposed = permutedView(filters, {0, 2, 1, 3, 4, 5});
  const int channels = transposed.shape()[0] * transposed.shape()[1];
  Dims counts;
  for (const Axis& axis : window.axes) counts.push(std::min(axis.stride, axis.input));
  const bool isWhole = window.each(&Axis::stride) == Dims{1, 1, 1};
  const bool isPlanar =
      transposed.shape()[1] == 1 ? !isChannelsLast(y) : transposed.shape()[1] <= kFewOutputs;
  Tensor x = isWhole ? Tensor()
                     : Tensor::empty(Dims{y.shape()[0], channels} + window.each(&Axis::input), y.dtype(),
                                     isPlanar || channels == 1 ? Dims::upTo(y.rank()) : channelsLast());
  const Tensor in =
      isWhole ? y : denseIn(y, isPlanar || channels == 1 ? Dims::upTo(y.rank()) : channelsLast());
  for (int index = elementCount(counts) - 1; index >= 0; --index) {
    Window part;
    Tensor taps = transposed;
    Tensor target = x;
    for (int a = kAxes - 1, rest = index; a >= 0; rest /= counts[a--]) {
      const Phase phase(window.axes[a], rest % counts[a]);
      part.axes[a] = phase.axis;
      taps = slicedView(taps, 3 + a, phase.firstTap, phase.axis.kernel, phase.tapStep);
      if (target)
        target = slicedView(target, 2 + a, rest % counts[a], phase.axis.output, window.axes[a].stride);
    }
    if (isWhole) return correlateWhole(in, taps, bias, part, source);
    if (taps.size() == 0) {
      fillWithBias(target, bias);
    } else {
      fill(target, correlateWhole(in, taps, bias, part, source));
    }
  }
  return x;
}

}  // namespace

Dims correlateOrder(const Tensor& x, const Tensor& filters, const Window& window, bool isBack) {
  const int inputs = filters.shape()[isBack ? 1 : 2];
  const int outputs = filters.shape()[isBack ? 2 : 1];
  const bool isDepthwise = inputs == 1 && filters.shape()[0] > 1;
  const bool isPlanar = isDepthwise ? outputs > 1 || !isChannelsLast(x) : outputs <= kFewOutputs;
  return isPlanar && window.axes[2].output >= 4 ? Dims::upTo(x.rank()) : channelsLast();
}

Tensor correlate(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                 const Tensor& source, ResultHook* hook) {
  const Tensor y = correlateWhole(x, filters, bias, window, source);
  return ResultHook::applyTo(hook, denseIn(y, correlateOrder(x, filters, window)));
}

Tensor correlateBack(const Tensor& y, const Tensor& filters, const Tensor& bias, const Window& window,
                     const Tensor& source, ResultHook* hook) {
  const Tensor x = correlateBackWhole(y, filters, bias, window, source);
  return ResultHook::applyTo(hook, denseIn(x, correlateOrder(y, filters, window, true)));
}

Tensor correlateFilters(const Tensor& x, const Tensor& y, int groups, const Window& window) {
  const Dims shape = Dims{y.shape()[1], x.shape()[1] / groups} + window.each(&Axis::kernel);
  if (x.size() == 0 || y.size() == 0) {
    Tensor zeros = Tensor::empty(shape, x.dtype());
    fill(zeros, 0);
    return zeros;
  }
  const Tensor cotangent = denseIn(y, channelsLast());
  const Padded padded(x, cotangent, groups, window, true);
  const Convolution& conv = padded.conv;
  const bool isDepthwise =
      groups > 1 && conv.inChannels == 1 && conv.outChannels == 1 && x.dtype() == DType::Float32;
  const Tensor parts = Tensor::empty(Dims{kernels::gradientParts(conv)} + shape, x.dtype(),
                                     isDepthwise ? Dims{0, 3, 4, 5, 2, 1} : Dims{0, 1, 3, 4, 5, 2});
  if (isDepthwise) {
    kernels::depthwiseWeightGradient(conv, parts.data<float>());
  } else if (!padded.usesWinograd || !kernels::weightGradientByWinograd(conv, parts.data<float>())) {
    kernels::weightGradient(conv, parts.data());
  }
  const Tensor sums = parts.shape()[0] == 1 ? parts : totalsOf(Reduction::Sum, parts, {parts, Dims{0}});
  Tensor gradient = Tensor::empty(shape, x.dtype());
  fill(gradient, sums.view(sums.layout().selected(0, 0)));
  return gradient;
}

}  // namespace smolder::ops
