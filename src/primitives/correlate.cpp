#include "primitives/correlate.h"

#include "kernels/conv/depthwise.h"
#include "kernels/conv/stencil.h"
#include "kernels/thread_scratch.h"
#include "primitives/conv/filter_forms.h"
#include "primitives/conv/operands.h"
#include "primitives/dense_product.h"
#include "primitives/integer_weights.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/views.h"

namespace smolder::ops {
namespace {

using kernels::Convolution;

/// A bias and then the taps of each filter: a filter after another, or else with the filters innermost.
Tensor biasesAndTaps(const Tensor& filters, const Tensor& bias, bool isPlanar) {
  const int count = filters.shape()[0] * filters.shape()[1];
  const int taps = filters.size() / count;
  Tensor weights = Tensor::empty({count, 1 + taps}, DType::Float32, isPlanar ? Dims{0, 1} : Dims{1, 0});
  fill(weights.view(weights.layout().selected(1, 0)), bias ? bias : Tensor(0));
  fill(reshaped(slicedView(weights, 1, 1, taps), filters.shape()), decoded(filters));
  return weights;
}

/// Writes a row-major `y`, if the stencil kernel suits.
bool correlateByStencil(const Tensor& y, const Tensor& x, const Tensor& filters, const Tensor& bias,
                        Window window) {
  const int groups = filters.shape()[0];
  const int outputs = filters.shape()[1];
  const int inputs = filters.shape()[2];
  const bool isFlat = window.axes[0].input == 1 && window.axes[0].kernel == 1 && !window.axes[0].isPadded();
  if (x.dtype() != DType::Float32 || (inputs > 1 && !isFlat)) return false;
  // A group's planes lie one after another, just as the depths of a volume do.
  if (inputs > 1) window.axes[0] = {inputs, 1, inputs};
  if (!kernels::suitsStencil(window, 1)) return false;
  const Tensor weights = biasesAndTaps(filters, bias, true);
  const Tensor in = rowMajor(x);
  kernels::runStencil({window, x.shape()[0] * groups, 1, in.data<float>(), y.data<float>(), nullptr,
                       weights.data<float>(), groups * outputs, outputs});
  return true;
}

void convolveIntegers(const Convolution& conv, const Tensor& filters, const Tensor& bias, const Grid& grid) {
  const Tensor rows = asWindowRows(filters);
  for (int group = 0; group < conv.groups; ++group) {
    const QuantizedWeights weights(
        rows.view(rows.layout().selected(0, group), std::max(rows.scheme().dim - 1, -1)),
        bias ? slicedView(bias, 0, group * conv.outChannels, conv.outChannels) : bias, grid);
    const kernels::ThreadScratch scratch(weights.product().scratchBytes());
    const float* addend = weights.output(nullptr, 0).bias;
    kernels::convolveWith(
        conv, group, [&](const kernels::Matrix& in, int count, const kernels::Target& out, int thread) {
          weights.product().multiplyIn(scratch.of(thread), weights.rows(in.data, in.rowStride, count),
                                       {static_cast<float*>(out.data), out.rowStride, addend});
        });
  }
}

bool prefersWinograd(const Convolution& conv, const Tensor& filters, const Grid& grid) {
  const bool isIntegral = isQuantized(filters.dtype());
  const double other = kernels::directCycles(conv) *
                       (isIntegral ? QuantizedWeights::cost(filters, conv.outChannels, grid) : 1);
  const double cycles = kernels::winogradCycles(conv);
  if (cycles >= other || kernels::winogradWeightsBytes(conv) <= kernels::kMostKeptWinogradBytes)
    return cycles < other;
  // Filters that are decoded or put in order for every call take some cycles each.
  constexpr double kCyclesPerWeight = 4;
  const bool isDense = filters.layout().isRowMajor() || asWindowRows(filters).layout().isRowMajor();
  return cycles + (isIntegral || !isDense ? kCyclesPerWeight * filters.size() : 0) < other;
}

/// A pointwise convolution is a plain product, which packs the weights a block at a time or not at all.
void convolvePointwise(const Convolution& conv, const Tensor& filters, const void* bias) {
  const Tensor b = transposedView(reshaped(filters, {conv.outChannels, conv.inChannels}));
  runProduct({.out = {conv.out, conv.outPitch(), bias, false, conv.dtype},
              .a = {conv.in, conv.inChannels, 1, conv.dtype},
              .b = matrixOf(b),
              .rows = conv.pixels(),
              .depth = conv.inChannels,
              .cols = conv.outChannels,
              .epilogue = conv.epilogue},
             b);
}

}  // namespace

void correlateInto(const Tensor& y, const Tensor& input, const Tensor& filters, const Tensor& bias,
                   int groups, const Window& window, ResultHook* hook, const Grid& grid) {
  // The methods work along the width, so a width of one gives its place to the height.
  const auto& [depth, height, width] = window.axes;
  const bool isColumn = width.input == 1 && Window{{{}, {}, width}}.isPointwise() && height.output > 1;
  const auto upright = [&](const Tensor& volume) {
    return isColumn ? permutedView(volume, {0, 1, 4, 2, 3}) : volume;
  };
  const Tensor x = upright(input);
  ConvOperands operands(x, upright(y), groups, isColumn ? Window{{width, depth, height}} : window);
  Convolution& conv = operands.conv;
  FilterForms forms(filters, conv);
  const Ref<Storage> survey = prefersWinograd(conv, filters, grid) ? forms.survey() : Ref<Storage>();
  const auto* channelWeights = survey ? reinterpret_cast<float*>(survey->data()) : nullptr;
  const bool isWinograd = survey && channelWeights[0] > 0;
  const bool isIntegral = isQuantized(filters.dtype()) && !isWinograd;
  const bool isDepthwise =
      conv.inChannels == 1 && conv.outChannels == 1 && groups >= 4 && conv.dtype == DType::Float32;
  if (isIntegral && grid) {
    operands.read(codesOnGrid(x, grid, channelsLast()), false, -grid.codeOffset());
  } else {
    // The depthwise kernel skips rows of padding, where the others would multiply them and may give NaN.
    operands.read(valuesOnGrid(x, grid), isDepthwise && !areFinite(filters));
  }
  const void* addend = bias ? bias.data() : nullptr;
  const auto directly = [&](kernels::PixelList pixels) {
    kernels::convolve(conv, forms.panels()->data(), addend, pixels);
  };
  if (isWinograd) {
    const Ref<Storage> kept = forms.winogradPanels();
    const auto* transformed = kept ? reinterpret_cast<float*>(kept->data()) : nullptr;
    kernels::convolveByWinograd(conv,
                                {transformed, kept ? kernels::FilterRows{} : forms.rows(), channelWeights},
                                static_cast<const float*>(addend), directly);
    // The rows of a tile are too short to repay an epilogue each.
    ResultHook::applyTo(hook, y);
    return;
  }
  ResultHook::attach(hook, y);
  conv.epilogue = hook;
  if (isIntegral) return convolveIntegers(conv, filters, bias, grid);
  if (isDepthwise) return kernels::convolveDepthwise(conv, biasesAndTaps(filters, bias, false).data<float>());
  if (groups == 1 && conv.isOutEven && conv.window.isPointwise())
    return convolvePointwise(conv, filters, addend);
  directly({nullptr, conv.pixels()});
}

Dims correlateOrder(const Tensor& x, const Tensor& filters, const Window& window, bool isBack) {
  const int inputs = filters.shape()[isBack ? 1 : 2];
  const int outputs = filters.shape()[isBack ? 2 : 1];
  const Axis& width = window.axes[2];
  // Run backwards, the phases of a long stride count as more outputs.
  const bool fillsLanes =
      isBack ? width.input >= 4 * int64_t{width.stride} && outputs * int64_t{width.stride} <= 2 * kFewOutputs
             : width.output >= 4;
  const bool isPlanar = inputs == 1 && filters.shape()[0] > 1 ? outputs > 1 || !isChannelsLast(x)
                                                              : outputs <= kFewOutputs && fillsLanes;
  return isPlanar ? Dims::upTo(x.rank()) : channelsLast();
}

Tensor correlateInTime(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                       ResultHook* hook, const Grid& grid) {
  const int groups = filters.shape()[0];
  const Dims shape = Dims{x.shape()[0], groups * filters.shape()[1]} + window.each(&Axis::output);
  const Dims order = correlateOrder(x, filters, window);
  Tensor y = Tensor::empty(shape, x.dtype(), order);
  if (x.size() == 0 || filters.size() == 0) {
    fillWithBias(y, bias);
  } else if (order == channelsLast()) {
    correlateInto(y, x, filters, bias, groups, window, hook, grid);
    return y;
  } else if (!correlateByStencil(y, valuesOnGrid(x, grid), filters, bias, window)) {
    const Tensor pixels = Tensor::empty(shape, x.dtype(), channelsLast());
    correlateInto(pixels, x, filters, bias, groups, window, nullptr, grid);
    fill(y, pixels);
  }
  return ResultHook::applyTo(hook, y);
}

Tensor correlate(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                 ResultHook* hook, const Grid& grid) {
  if (const Tensor y = grid ? Tensor() : correlateByFft(x, filters, bias, window))
    return ResultHook::applyTo(hook, denseIn(y, correlateOrder(x, filters, window)));
  return correlateInTime(x, filters, bias, window, hook, grid);
}

}  // namespace smolder::ops
