#include "primitives/conv/operands.h"

#include "kernels/conv/winograd.h"
#include "primitives/map.h"
#include "primitives/views.h"

namespace smolder::ops {
namespace {

/// With fewer channels, a padded copy costs less than taking the windows at the edges tap by tap.
constexpr int kLeastChannelsInPlace = 16;

/// A channels-last copy of what the windows read, with `value` around it. The window is left with no padding.
Tensor paddedCopy(const Tensor& x, kernels::Convolution& conv, int value) {
  Window& window = conv.window;
  conv.endsInZeros = x.dtype() == DType::Float32 && kernels::suitsWinograd(conv);
  const Dims tiled = conv.endsInZeros ? kernels::winogradInputExtents(conv) : Dims();
  Layout inside = x.layout();
  Dims starts;
  for (int a = 0; a < kAxes; ++a) {
    Axis& axis = window.axes[a];
    const kernels::Span kept = kernels::stepsInside(-axis.padding, 1, axis.extent(axis.output), axis.input);
    axis.input = conv.endsInZeros ? tiled[a] : axis.extent(axis.output);
    inside = inside.sliced(2 + a, kept.begin - axis.padding, kept.size());
    starts.push(kept.begin);
    axis.padding = 0;
  }
  const Dims shape = resized(x, window.each(&Axis::input));
  Tensor copy = Tensor::empty(shape, x.dtype(), channelsLast());
  Tensor rest = copy;
  for (int dim = 2; dim < shape.size(); ++dim) {
    const int start = starts[dim - 2];
    const int end = start + inside.shape[dim];
    if (start > 0) fill(slicedView(rest, dim, 0, start), value);
    if (end < shape[dim]) fill(slicedView(rest, dim, end, shape[dim] - end), value);
    rest = slicedView(rest, dim, start, end - start);
  }
  fill(rest, x.view(inside));
  return copy;
}

}  // namespace

void fillWithBias(const Tensor& volume, const Tensor& bias) {
  fill(volume, bias ? reshaped(bias, {bias.size(), 1, 1, 1}) : Tensor(0));
}

ConvOperands::ConvOperands(const Tensor& x, const Tensor& y, int groups, const Window& window)
    : conv{.window = window,
           .batch = x.shape()[0],
           .groups = groups,
           .inChannels = x.shape()[1] / groups,
           .outChannels = y.shape()[1] / groups,
           .dtype = y.dtype(),
           .out = y.data(),
           .imageStride = y.strides()[0],
           .outStrides = {{y.strides()[2], y.strides()[3], y.strides()[4]}}} {
  const Layout pixels = y.layout().selected(1, 0);
  const std::optional<Layout> even = pixels.reshaped({conv.pixels()});
  conv.isOutEven = even && (conv.pixels() == 1 || even->strides[0] == conv.outPitch());
}

void ConvOperands::read(const Tensor& x, bool mustPad, int paddingCode) {
  input = x;
  conv.inType = x.dtype();
  conv.paddingCode = static_cast<uint8_t>(paddingCode);
  const bool isReadable = x.layout().permuted(channelsLast()).isRowMajor();
  if (!isReadable || mustPad || (conv.window.isPadded() && x.shape()[1] < kLeastChannelsInPlace))
    input = paddedCopy(x, conv, paddingCode);
  conv.in = input.data();
}

}  // namespace smolder::ops
