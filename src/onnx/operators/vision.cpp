// Operators that read images at points or in boxes, and that choose among boxes.
#include "ops/vision/vision.h"

#include <bit>

#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "ops/gemm/matmul.h"
#include "ops/resample/resample.h"

namespace smolder::onnx {
namespace {

using kernels::GridMode;
using kernels::GridPadding;

/// A line is sampled as an image of one row.
Tensor sample(const Tensor& x, const Tensor& grid, GridMode mode, GridPadding padding, bool alignsCorners) {
  if (x.rank() != 3 || grid.rank() != 3) return gridSample(x, grid, mode, padding, alignsCorners);
  return select(
      gridSample(unsqueeze(x, 2), unsqueeze(padDim(grid, 2, 0, 1), 1), mode, padding, alignsCorners), 2, 0);
}

Tensor gridSampleOperator(Call& c) {
  // Versions before 20 say "bilinear" and "bicubic".
  const int mode = c.choice("mode");
  return likeInput(c, sample(c[0], c[1], static_cast<GridMode>(mode < 3 ? mode : 2 * (mode - 3)),
                             c.choice<GridPadding>("padding_mode"), c.flag("align_corners")));
}

/// Samples the input at each moved tap, which leaves a matrix product.
Tensor deformConv(Call& c) {
  const Tensor x = widen(c[0]);
  const Tensor& weight = c[1];
  const Dims sizes = spatialSizesOf(x);
  const Sliding window(c, sizes, spatialSizesOf(weight));
  const int batch = x.shape()[0];
  const int channels = x.shape()[1];
  const int groups = atLeast(1, c.integer("group", 1), "group");
  const int offsetGroups = atLeast(1, c.integer("offset_group", 1), "offset_group");
  const int taps = elementCount(window.kernel);
  Dims outputs = sizes;
  for (int dim = 0; dim < window.dims; ++dim) outputs[dim] = window.outputs(dim, sizes[dim]);
  requireShape(c[2], Dims{batch, elementCount({offsetGroups, taps, window.dims})} + outputs, "the offset");

  const int images = elementCount({batch, offsetGroups});
  const int points = elementCount(Dims{taps} + outputs);
  const Tensor offsets = reshape(widen(c[2]), Dims{images, taps, window.dims} + outputs);
  const int rank = 1 + 2 * window.dims;
  Tensor planes = reshape(x, Dims{images, channels / offsetGroups} + sizes);
  Tensors coordinates(window.dims);
  for (int dim = 0; dim < window.dims; ++dim) {
    // Over a power of two, a grid names whole pixels exactly.
    const int size = checkedSize(std::bit_ceil(static_cast<uint32_t>(sizes[dim])));
    planes = padDim(planes, 2 + dim, 0, size - sizes[dim]);
    const auto steps = [&](int count, double step, int place) {
      return along(mul(arange(0, count, 1, x.dtype()), step), place, rank);
    };
    const Tensor usual = add(steps(window.kernel[dim], window.dilations[dim], 1 + dim),
                             steps(outputs[dim], window.strides[dim], 1 + window.dims + dim));
    const Tensor moved = add(reshape(select(offsets, 2, dim), Dims{images} + window.kernel + outputs),
                             add(usual, 0.5 - window.before[dim]));
    // A grid goes from -1 to 1, and has the width first.
    coordinates[window.dims - 1 - dim] = sub(mul(moved, 2.0 / size), 1.0);
  }
  const Dims gridShape = Dims::filled(window.dims + 1, 1).with(0, images).with(1, points) + Dims{window.dims};
  Tensor samples =
      sample(planes, reshape(stack(coordinates, -1), gridShape), GridMode::Linear, GridPadding::Zeros, false);
  if (c.optional(4)) samples = mul(samples, reshape(c[4], samples.shape().with(1, 1)));

  const int depth = elementCount({channels / groups, taps});
  const int features = weight.shape()[0];
  Tensor y = matmul(reshape(weight, {groups, features / groups, depth}),
                    reshape(samples, {batch, groups, depth, elementCount(outputs)}));
  y = reshape(y, Dims{batch, features} + outputs);
  if (c.optional(3)) requireShape(c[3], {features}, "the bias");
  return likeInput(c, c.optional(3) ? add(y, along(c[3], 1, y.rank())) : y);
}

Tensor roiAlignOperator(Call& c) {
  // The work grows with its square, whatever the sizes of the tensors.
  constexpr int kMostSamples = 256;
  const int samples = c.integer("sampling_ratio", 0);
  if (samples > kMostSamples)
    fail(Fault::Argument, "sampling_ratio {} is over the limit of {}", samples, kMostSamples);
  const Tensor boxes = cat({unsqueeze(cast(c[2], DType::Float32), 1), c[1]}, 1);
  return roiAlign(c[0], boxes, {c.integer("output_height", 1), c.integer("output_width", 1)},
                  c.number("spatial_scale", 1), samples,
                  c.version() >= 16 && !c.flag("coordinate_transformation_mode"), c.flag("mode"));
}

Tensor nonMaxSuppression(Call& c) {
  const Tensor& scores = c[1];
  requireRank(scores, 3, 3, "the scores");
  requireShape(c[0], {scores.shape()[0], scores.shape()[2], 4}, "the boxes");
  const Tensor first = narrow(c[0], 2, 0, 2);
  const Tensor second = narrow(c[0], 2, 2, 2);
  // A box is its center and its sizes, or any two opposite corners.
  const Tensor boxes = c.flag("center_point_box")
                           ? cat({sub(first, mul(second, 0.5)), add(first, mul(second, 0.5))}, 2)
                           : cat({minimum(first, second), maximum(first, second)}, 2);
  const int limit = clampedToInt(c.scalar(2, 0));
  const Tensor isCandidate = c.optional(4) ? gt(scores, c.scalar(4)) : eq(scores, scores);
  const double threshold = c.scalar(3, 0);
  std::vector<double> chosen;
  for (int image = 0; limit > 0 && scores.size() > 0 && image < scores.shape()[0]; ++image) {
    for (int label = 0; label < scores.shape()[1]; ++label) {
      const auto rowOf = [&](const Tensor& x) { return select(select(x, 0, image), 0, label); };
      const Tensor candidates = flatten(nonzero(rowOf(isCandidate)));
      if (candidates.size() == 0) continue;
      const Tensor kept = nms(indexSelect(select(boxes, 0, image), 0, candidates),
                              indexSelect(rowOf(scores), 0, candidates), threshold, limit);
      for (const double box : numbersOf(indexSelect(candidates, 0, kept))) {
        for (const double index : {1.0 * image, 1.0 * label, box}) chosen.push_back(index);
      }
    }
  }
  return reshape(tensorOf(chosen, DType::Int64), {-1, 3});
}

SMOLDER_OPERATORS(kVision) = {
    {"GridSample", gridSampleOperator,
     "align_corners mode=linear|nearest|cubic|bilinear|bicubic padding_mode=zeros|border|reflection",
     kSameRank},
    {"AffineGrid", [](Call& c) { return affineGrid(c[0], dimsOf(c[1]), c.flag("align_corners")); },
     "align_corners", kKeepsDType},
    {"DeformConv", deformConv, "dilations group kernel_shape offset_group pads strides", kSameRank},
    {"RoiAlign", roiAlignOperator,
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height output_width "
     "sampling_ratio spatial_scale",
     kSameRank},
    {"NonMaxSuppression", nonMaxSuppression, "center_point_box"},
};

}  // namespace
}  // namespace smolder::onnx
