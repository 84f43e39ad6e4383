#include "ops/pool/pool.h"

#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "ops/reduce/statistics.h"

namespace smolder::onnx {
namespace {

Sliding slidingOf(const Call& c) { return {c, spatialSizesOf(c[0]), c.dims("kernel_shape")}; }

/// With `auto_pad`, the number of outputs is the same in both modes.
bool roundsUp(const Call& c) { return c.flag("ceil_mode") && !c.flag("auto_pad"); }

Tensor maxPoolOperator(Call& c) {
  const Tensor& x = c[0];
  const Sliding window = slidingOf(c);
  const Tensors found = maxPool(x, window.dims, window.kernel, window.strides, window.padding(),
                                window.dilations, roundsUp(c), c.wants(1));
  if (!c.wants(1)) return found[0];
  // The core counts within one plane, and ONNX through the whole tensor.
  Tensor indices = found[1];
  const int area = countOf(x, 2, x.rank());
  if (c.flag("storage_order")) {
    const Tensor columnMajor = reshape(iota(area), reversed(sizesFrom(x, 2)));
    indices = takeAlong(flatten(permute(columnMajor, reversed(Dims::upTo(window.dims)))), 0, indices);
  }
  const Tensor planes = reshape(iota(countOf(x, 0, 2)), x.shape().slice(0, 2) + Dims::filled(window.dims, 1));
  c.setOutput(1, asInt64(add(indices, mul(planes, area))));
  return found[0];
}

Tensor averageOver(const Tensor& x, const Sliding& window, bool ceilMode, bool countsPadding) {
  return avgPool(x, window.dims, window.kernel, window.strides, window.padding(), window.dilations, ceilMode,
                 countsPadding);
}

/// A last window that overhangs gets padding, so that every window is whole.
Sliding withWholeWindows(const Call& c) {
  Sliding window = slidingOf(c);
  for (int dim = 0; roundsUp(c) && dim < window.dims; ++dim) {
    const int size = c[0].shape()[2 + dim];
    const int64_t stride = window.strides[dim];
    const int64_t start = window.outputs(dim, size) * stride - window.before[dim];
    const int64_t overhang = start + window.extent(dim) - size;
    if (start < size && overhang - window.after[dim] < stride) window.after[dim] = checkedSize(overhang);
  }
  return window;
}

/// The specification does not say whether an overhang counts as padding. In PyTorch, whose exports must keep
/// their meaning, it does not. PyTorch has no dilated windows, and for those ONNX's own tests say it does.
Tensor averagePool(Call& c) {
  const bool countsPadding = c.flag("count_include_pad");
  const Sliding window = slidingOf(c);
  if (countsPadding && window.dilations != Dims::filled(window.dims, 1))
    return averageOver(c[0], withWholeWindows(c), false, true);
  return averageOver(c[0], window, roundsUp(c), countsPadding);
}

Tensor lpPool(Call& c) {
  const Sliding window = withWholeWindows(c);
  const double p = c.number("p", 2);
  const Tensor means = averageOver(ops::pow(ops::abs(widen(c[0])), p), window, false, true);
  return likeInput(c, ops::pow(mul(means, elementCount(window.kernel)), 1 / p));
}

Tensor maxUnpoolOperator(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 2, kMaxRank);
  const Sliding window(c, sizesFrom(x, 2), c.dims("kernel_shape"));
  requireShape(c[1], x.shape(), "the indices");
  Dims shape = x.shape();
  for (int dim = 0; !c.optional(2) && dim < window.dims; ++dim) {
    shape[2 + dim] = checkedSize(int64_t{shape[2 + dim] - 1} * window.strides[dim] + window.kernel[dim] -
                                 window.before[dim] - window.after[dim]);
  }
  if (c.optional(2)) shape = dimsOf(c[2]);
  requireCount("output_shape", shape.size(), x.rank());
  return reshape(
      scatter(zeros({elementCount(shape)}, x.dtype()), 0, flatten(c[1]), flatten(x), Combine::Replace),
      shape);
}

/// Each region is cut into bins as adaptive pooling does. A bin outside the image gives 0.
Tensor maxRoiPool(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 4, 4);
  requireShape(c[1], {c[1].size() / 5, 5}, "the rois");
  const Dims bins = c.dims("pooled_shape");
  requireCount("pooled_shape", bins.size(), 2);
  const std::vector<double> rois = numbersOf(c[1]);
  const auto scale = static_cast<float>(c.number("spatial_scale", 1));
  Tensors pooled;
  for (size_t at = 0; at < rois.size(); at += 5) {
    Tensor region = select(x, 0, clampedToInt(rois[at]));
    for (int dim = 1; dim <= 2; ++dim) {
      const auto edge = [&](int i) { return std::round(static_cast<float>(rois[at + i - dim]) * scale); };
      const double size = region.shape()[dim];
      const double first = edge(3);
      const double end = std::max<double>(edge(5), first) + 1;
      const double from = std::clamp(first, 0.0, size);
      const double to = std::clamp(end, 0.0, size);
      const double before = std::clamp(from - first, 0.0, end - first);
      region = padDim(narrow(region, dim, clampedToInt(from), clampedToInt(to - from)), dim,
                      clampedToInt(before), clampedToInt(end - first - before - (to - from)), -INFINITY);
    }
    pooled.push_back(adaptiveMaxPool(region, 2, bins));
  }
  if (pooled.empty()) return zeros(Dims{0, x.shape()[1]} + bins, x.dtype());
  const Tensor maxima = stack(pooled, 0);
  return where(eq(maxima, -INFINITY), 0.0, maxima);
}

Dims spatialDims(const Call& c) {
  requireRank(c[0], 2, kMaxRank);
  return Dims::upTo(c[0].rank()).slice(2, c[0].rank());
}

SMOLDER_OPERATORS(kPools) = {
    {"MaxPool", maxPoolOperator, SMOLDER_WINDOW_ATTRIBUTES " ceil_mode storage_order", kSameRank},
    {"AveragePool", averagePool, SMOLDER_WINDOW_ATTRIBUTES " ceil_mode count_include_pad", kSameRank},
    {"LpPool", lpPool, SMOLDER_WINDOW_ATTRIBUTES " ceil_mode p", kSameRank},
    {"GlobalMaxPool", [](Call& c) { return max(c[0], spatialDims(c), true); }, "", kSameRank},
    {"GlobalAveragePool", [](Call& c) { return mean(c[0], spatialDims(c), true); }, "", kSameRank},
    {"GlobalLpPool", [](Call& c) { return norm(c[0], spatialDims(c), true, c.number("p", 2)); }, "p",
     kSameRank},
    {"MaxUnpool", maxUnpoolOperator, "kernel_shape pads strides", kSameRank},
    {"MaxRoiPool", maxRoiPool, "pooled_shape spatial_scale", kSameRank},
};

}  // namespace
}  // namespace smolder::onnx
