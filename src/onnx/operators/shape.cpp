// Operators that read a shape, or show the same elements in another arrangement.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

Tensor shapeOf(Call& c) {
  const int rank = c[0].rank();
  const auto bound = [rank](int dim) { return std::clamp(dim < 0 ? dim + rank : dim, 0, rank); };
  return tensorOf(c[0].shape().slice(bound(c.integer("start", 0)), bound(c.integer("end", rank))));
}

Tensor reshapeTo(Call& c) {
  const Tensor& x = c[0];
  Dims shape = dimsOf(c[1]);
  if (c.flag("allowzero")) return reshape(x, shape);
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] != 0) continue;
    if (dim >= x.rank()) fail(Fault::Shape, "a 0 in {} copies a dim that shape {} lacks", shape, x.shape());
    shape[dim] = x.shape()[dim];
  }
  if (x.size() > 0 || !shape.contains(-1) || !shape.contains(0)) return reshape(x, shape);
  // An empty batch, as in [0, -1]: the dims that are not empty settle the open size.
  const auto filledCount = [](const Dims& sizes) {
    Dims kept;
    for (const int size : sizes) kept.push(std::max(size, 1));
    return elementCount(kept);
  };
  *std::find(shape.begin(), shape.end(), -1) = filledCount(x.shape()) / filledCount(shape);
  return reshape(x, shape);
}

Tensor flattenAt(Call& c) {
  const int rank = c[0].rank();
  return asMatrix(c[0], c.integer("axis", 1) == rank ? rank : axisOf(c, 1));
}

Tensor squeezeAxes(Call& c) {
  const Tensor& x = c[0];
  const Dims axes = c.dims("axes", 1).value_or(Dims());
  if (axes.empty()) return squeeze(x, {});
  for (const int axis : axes) {
    if (x.shape()[checkedAxis(x, axis)] != 1)
      fail(Fault::Shape, "dim {} of shape {} cannot be squeezed; its size must be 1", axis, x.shape());
  }
  return squeeze(x, axes);
}

Tensor unsqueezeAxes(Call& c) {
  const Dims given = c.has("axes") ? c.dims("axes") : dimsOf(c[1]);
  const int rank = c[0].rank() + given.size();
  const Dims axes = normalizeDims(given, rank);
  Dims shape = c[0].shape();
  for (int dim = 0; dim < rank; ++dim)
    if (axes.contains(dim)) shape.insert(dim, 1);
  return reshape(c[0], shape);
}

Tensor transposeAxes(Call& c) {
  return permute(c[0], c.has("perm") ? c.dims("perm") : reversed(Dims::upTo(c[0].rank())));
}

/// Unlike in PyTorch, a size of 1 in the shape keeps the tensor's own.
Tensor expandTo(Call& c) {
  const Dims shape = dimsOf(c[1]);
  elementCount(shape);
  return expand(c[0], broadcastShapes(c[0].shape(), shape));
}

/// Splits an image into six dims, puts them in `order`, and joins them to `shape`. A channels-last image
/// stays so: `channelDims` of the six, after the first, make up the new channels.
Tensor regrouped(const Tensor& x, const Dims& split, const Dims& order, int channelDims, const Dims& shape) {
  const Tensor parts = permute(reshape(x, split), order);
  if (x.strides()[1] != 1 || shape[1] < 4) return reshape(parts, shape);
  const Tensor last = permute(parts, channelDims == 1 ? Dims{0, 2, 3, 4, 5, 1} : Dims{0, 4, 5, 1, 2, 3});
  return permute(reshape(last, shape.pick({0, 2, 3, 1})), {0, 3, 1, 2});
}

int blockSizeOf(const Call& c) {
  requireRank(c[0], 4, 4);
  const int block = atLeast(1, c.integer("blocksize"), "blocksize");
  elementCount({block, block});
  return block;
}

Tensor depthToSpace(Call& c) {
  const int block = blockSizeOf(c);
  const Dims& shape = c[0].shape();
  const int channels = shape[1] / (block * block);
  const bool isChannelFirst = c.flag("mode");
  const Dims depth = isChannelFirst ? Dims{channels, block, block} : Dims{block, block, channels};
  return regrouped(c[0], Dims{shape[0]} + depth + sizesFrom(c[0], 2),
                   isChannelFirst ? Dims{0, 1, 4, 2, 5, 3} : Dims{0, 3, 4, 1, 5, 2}, 1,
                   {shape[0], channels, elementCount({shape[2], block}), elementCount({shape[3], block})});
}

Tensor spaceToDepth(Call& c) {
  const int block = blockSizeOf(c);
  const Dims& shape = c[0].shape();
  const int height = shape[2] / block;
  const int width = shape[3] / block;
  return regrouped(c[0], {shape[0], shape[1], height, block, width, block},
                   c.flag("mode") ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4}, 3,
                   {shape[0], elementCount({shape[1], block, block}), height, width});
}

SMOLDER_OPERATORS(kShapes) = {
    {"Shape", shapeOf, "start end", kReadsOnlyShape},
    {"Size", [](Call& c) { return full({}, c[0].size(), DType::Int64); }, "", kReadsOnlyShape},
    {"Reshape", reshapeTo, "allowzero", kKeepsDType},
    {"Flatten", flattenAt, "axis", kKeepsDType},
    {"Squeeze", squeezeAxes, "axes", kKeepsDType},
    {"Unsqueeze", unsqueezeAxes, "axes", kKeepsDType},
    {"Transpose", transposeAxes, "perm", kSameRank | kTakesQuantized},
    {"Expand", expandTo, "", kKeepsDType},
    {"DepthToSpace", depthToSpace, "blocksize mode=DCR|CRD", kSameRank},
    {"SpaceToDepth", spaceToDepth, "blocksize mode=DCR|CRD", kSameRank},
};

}  // namespace
}  // namespace smolder::onnx
