// Reading by index or by mask.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

Tensor gatherSlices(Call& c) {
  const Tensor& x = c[0];
  const Tensor& indices = c[1];
  const int axis = axisOf(c, 0);
  requireInteger(indices, "the indices");
  if (indices.size() != 1 || indices.rank() > 1 || isQuantized(x.dtype())) return takeAlong(x, axis, indices);
  // One slice is a view.
  const Tensor picked = select(x, axis, clampedToInt(indices.item()));
  return indices.rank() == 0 ? picked : unsqueeze(picked, axis);
}

Tensor gatherTuples(Call& c) {
  const Tensor& x = c[0];
  const Tensor& indices = c[1];
  const int batchDims = atLeast(0, c.integer("batch_dims", 0), "batch_dims");
  if (batchDims == 0) return gatherNd(x, indices);
  requireRank(x, std::min(batchDims, kMaxRank) + 1, kMaxRank);
  requireRank(indices, batchDims + 1, kMaxRank, "the indices");
  requireShape(indices, x.shape().slice(0, batchDims) + sizesFrom(indices, batchDims), "the indices");
  // Each tuple gets its place in the batch in front.
  const int last = indices.rank() - 1;
  const Tensor places = reshape(iota(countOf(x, 0, batchDims)),
                                x.shape().slice(0, batchDims) + Dims::filled(last + 1 - batchDims, 1));
  return gatherNd(flatten(x, 0, batchDims - 1),
                  cat({expand(places, indices.shape().with(last, 1)), indices}, last));
}

Tensor compress(Call& c) {
  requireRank(c[1], 1, 1, "the condition");
  const Tensor positions = flatten(nonzero(c[1]));
  return c.has("axis") ? indexSelect(c[0], axisOf(c, 0), positions)
                       : indexSelect(flatten(c[0]), 0, positions);
}

Tensor reverseSequence(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 2, kMaxRank);
  const Dims axes = normalizeDims({c.integer("batch_axis", 1), c.integer("time_axis", 0)}, 2);
  requireShape(c[1], {x.shape()[axes[0]]}, "sequence_lens");
  const int batch = x.shape()[axes[0]];
  const int length = x.shape()[axes[1]];
  for (const double given : numbersOf(c[1])) {
    if (given < 0 || given > length) fail(Fault::Index, "a length of {} must be from 0 to {}", given, length);
  }
  const Tensor times = along(iota(length), axes[1], 2);
  const Tensor mirrored = sub(sub(along(c[1], axes[0], 2), 1.0), times);
  const Tensor sources = where(ge(mirrored, 0.0), mirrored, times);
  // Whole rows move, by their place among the first two dims.
  const Dims steps = rowMajorStrides(x.shape().slice(0, 2));
  const Tensor rows = add(mul(sources, steps[axes[1]]), mul(along(iota(batch), axes[0], 2), steps[axes[0]]));
  return takeAlong(flatten(x, 0, 1), 0, rows);
}

Tensor triangle(Call& c) { return (c.flag("upper", true) ? triu : tril)(c[0], clampedToInt(c.scalar(1, 0))); }

SMOLDER_OPERATORS(kGathers) = {
    {"Gather", gatherSlices, "axis", kKeepsDType | kTakesQuantized},
    {"GatherElements", [](Call& c) { return gather(c[0], axisOf(c, 0), c[1]); }, "axis", kSameRank},
    {"GatherND", gatherTuples, "batch_dims", kKeepsDType},
    {"Compress", compress, "axis", kKeepsDType},
    {"NonZero", [](Call& c) { return asInt64(transpose(nonzero(c[0]))); }},
    {"ReverseSequence", reverseSequence, "batch_axis time_axis", kSameShape},
    {"Trilu", triangle, "upper", kSameShape},
};

}  // namespace
}  // namespace smolder::onnx
