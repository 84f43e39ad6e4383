// Convolutions, and Col2Im, which sums windows as a transposed one does.
#include "ops/conv/conv.h"

#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "ops/elementwise/activations.h"

namespace smolder::onnx {

Tensor convolve(const Call& c, const Tensor& x, const Tensor& weight, const Tensor& bias,
                const kernels::Grid& grid) {
  const Sliding window(c, spatialSizesOf(x), spatialSizesOf(weight));
  return convOnGrid(x, weight, bias, window.dims, window.strides, window.dilations, c.integer("group", 1),
                    window.padding(), grid);
}

namespace {

Tensor transposedConv(Call& c) {
  const Dims sizes = spatialSizesOf(c[0]);
  Sliding window(c, sizes, spatialSizesOf(c[1]));
  Dims extras = c.has("output_padding") ? c.dims("output_padding") : Dims::filled(window.dims, 0);
  requireCount("output_padding", extras.size(), window.dims);
  Dims wanted = c.dims("output_shape");
  // Some exporters put the batch and the channels in front.
  if (wanted.size() == window.dims + 2) wanted = wanted.slice(2, wanted.size());
  if (!wanted.empty()) requireCount("output_shape", wanted.size(), window.dims);
  for (int dim = 0; dim < window.dims && (!wanted.empty() || window.autoPad >= AutoPad::SameUpper); ++dim) {
    const int64_t stride = window.strides[dim];
    const int64_t whole = stride * (sizes[dim] - 1) + window.extent(dim) + extras[dim];
    const int64_t excess = whole - (wanted.empty() ? stride * sizes[dim] : wanted[dim]);
    window.spread(dim, excess);
    if (excess < 0) extras[dim] = checkedSize(extras[dim] - excess);
  }
  return convTranspose(c[0], c[1], c.optional(2), window.dims, window.strides, window.dilations,
                       c.integer("group", 1), window.padding(), extras);
}

Tensor causalConv(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 3, 3);
  requireRank(c[1], 3, 3, "the weight");
  const int dilation = atLeast(1, c.integer("dilation", 1), "dilation");
  const int history = checkedSize(int64_t{c[1].shape()[2] - 1} * dilation);
  const Dims stateShape = x.shape().with(2, history);
  const Tensor past = c.optional(3) ? c[3] : zeros(stateShape, x.dtype());
  requireShape(past, stateShape, "past_state");
  const Tensor samples = cat({past, x}, 2);
  c.setOutput(1, contiguous(narrow(samples, 2, x.shape()[2], history)));
  if (x.size() == 0) return x;
  const Tensor y = conv(widen(samples), c[1], c.optional(2), 1, {1}, {dilation}, x.shape()[1], Dims{0});
  return likeInput(c, c.flag("activation") ? silu(y) : y);
}

Tensor col2Im(Call& c) {
  const Tensor& columns = c[0];
  requireRank(columns, 3, 3);
  const Dims sizes = dimsOf(c[1]);
  const Sliding window(c, sizes, dimsOf(c[2]));
  Dims padded = sizes;
  Dims outputs = sizes;
  for (int dim = 0; dim < window.dims; ++dim) {
    padded[dim] = checkedSize(int64_t{checkedSize(sizes[dim])} + window.before[dim] + window.after[dim]);
    outputs[dim] = atLeast(1, window.outputs(dim, sizes[dim]), "the number of blocks");
  }
  // Where each tap of each block lies in the padded image.
  const Dims steps = rowMajorStrides(padded);
  Layout taps{window.kernel + outputs, steps + steps};
  for (int dim = 0; dim < window.dims; ++dim) {
    taps.strides[dim] *= window.dilations[dim];
    taps.strides[window.dims + dim] *= window.strides[dim];
  }
  const int tapCount = elementCount(window.kernel);
  const Dims planes{columns.shape()[0], columns.shape()[1] / tapCount};
  requireShape(columns, {planes[0], planes[1] * tapCount, elementCount(outputs)}, "the input");
  const int area = elementCount(padded);
  const Tensor places = flatten(iota(area).view(taps));
  const Tensor values = reshape(columns, planes + Dims{places.size()});
  Tensor image =
      reshape(indexAdd(zeros(planes + Dims{area}, columns.dtype()), 2, places, values), planes + padded);
  for (int dim = 0; dim < window.dims; ++dim) image = narrow(image, 2 + dim, window.before[dim], sizes[dim]);
  return image;
}

SMOLDER_OPERATORS(kConvolutions) = {
    {"Conv", [](Call& c) { return convolve(c, c[0], c[1], c.optional(2)); },
     SMOLDER_WINDOW_ATTRIBUTES " group", kSameRank | kTakesQuantized},
    {"ConvTranspose", transposedConv, SMOLDER_WINDOW_ATTRIBUTES " group output_padding output_shape",
     kSameRank | kTakesQuantized},
    {"CausalConvWithState", causalConv, "activation=none|silu|swish dilation", kSameShape},
    {"Col2Im", col2Im, "dilations pads strides", kKeepsDType},
};

}  // namespace
}  // namespace smolder::onnx
