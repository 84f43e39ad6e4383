// Normalizations. Half floats are always computed in float32, which is all that `stash_type` can ask.
#include "onnx/operators/support.h"
#include "ops/norm/norms.h"
#include "ops/pool/pool.h"
#include "ops/reduce/statistics.h"
#include "ops/vision/vision.h"

namespace smolder::onnx {
namespace {

double epsilonOf(const Call& c) { return c.number("epsilon", 1e-5); }

/// Whether a scale or bias is the same for every row, so that the kernel can apply it.
bool isPerColumn(const Tensor& parameter, int normalizedDims) {
  return !parameter || countOf(parameter, 0, parameter.rank() - normalizedDims) == 1;
}

/// Over all dims from `axis` on.
Tensor normalizeRows(const Call& c, const Tensor& bias, bool isCentered) {
  const Tensor& x = c[0];
  const Tensor& scale = c[1];
  const int axis = axisOf(c, -1);
  const Dims row = sizesFrom(x, axis);
  const bool isFused = isPerColumn(scale, row.size()) && isPerColumn(bias, row.size());
  const auto perColumn = [&](const Tensor& parameter) {
    if (parameter && parameter.shape() == row) return isFused ? flatten(parameter) : Tensor();
    if (parameter) requireBroadcastsTo(parameter, x.shape(), "the scale or bias");
    return parameter && isFused ? flatten(expand(parameter, Dims::filled(axis, 1) + row)) : Tensor();
  };
  const Tensor rows = flatten(isFused ? x : widen(x), axis);
  Tensor y = isCentered ? layerNorm(rows, perColumn(scale), perColumn(bias), epsilonOf(c))
                        : rmsNorm(rows, perColumn(scale), epsilonOf(c));
  y = reshape(y, x.shape());
  if (!isFused) y = mul(y, scale);
  return likeInput(c, !isFused && bias ? add(y, bias) : y);
}

Tensor layerNormalization(Call& c) {
  if (c.wants(1) || c.wants(2)) {
    const Tensor x = widen(c[0]);
    const Dims axes = Dims::upTo(x.rank()).slice(axisOf(c, -1), x.rank());
    const DType dtype = dtypeAttribute(c, "stash_type", DType::Float32);
    c.setOutput(1, cast(mean(x, axes, true), dtype));
    c.setOutput(2, cast(rsqrt(add(variance(x, axes, true, 0), epsilonOf(c))), dtype));
  }
  return normalizeRows(c, c.optional(2), true);
}

Tensor batchNormalization(Call& c) {
  const Tensor& input = c[0];
  // A vector is one channel. Without `spatial`, every position is a channel.
  const Tensor x =
      input.rank() == 1 || (input.rank() > 1 && !c.flag("spatial", true)) ? asMatrix(input, 1) : input;
  requireRank(x, 2, kMaxRank);
  Tensor moments[] = {flatten(c[3]), flatten(c[4])};
  if (c.version() >= 14 ? c.flag("training_mode") : c.node.output(1) != nullptr) {
    Dims axes = Dims::upTo(x.rank());
    axes.erase(1);
    for (int i = 0; i < 2; ++i) {
      const Tensor seen = i == 0 ? mean(widen(x), axes, false) : variance(widen(x), axes, false, 0);
      const Tensor& given = c[3 + i];
      requireShape(moments[i], seen.shape(), "the mean and the variance");
      const Tensor running = lerp(seen, moments[i], c.number("momentum", 0.9));
      c.setOutput(1 + i, reshape(cast(running, given.dtype()), given.shape()));
      c.setOutput(3 + i, reshape(cast(seen, given.dtype()), given.shape()));
      moments[i] = seen;
    }
  }
  const Tensor y = batchNorm(x, moments[0], moments[1], flatten(c[1]), flatten(c[2]), epsilonOf(c));
  return likeInput(c, reshape(y, input.shape()));
}

Tensor groupNormalization(Call& c) {
  requireRank(c[0], 2, kMaxRank);
  const int groups = atLeast(1, c.integer("num_groups"), "num_groups");
  // Before version 21, the scale and the bias are for each group.
  const int copies = c.version() < 21 && c[1].size() == groups ? c[0].shape()[1] / groups : 1;
  return groupNorm(c[0], groups, repeatInterleave(c[1], copies, 0), repeatInterleave(c[2], copies, 0),
                   epsilonOf(c));
}

Tensor meanVarianceNormalization(Call& c) {
  const Tensor x = widen(c[0]);
  SomeDims axes = c.has("axes") ? c.dims("axes") : Dims{0, 2, 3};
  if (axes->empty()) axes.reset();
  const Tensor deviation = add(standardDeviation(x, axes, true, 0), c.number("epsilon", 1e-9));
  return likeInput(c, ops::div(sub(x, mean(x, axes, true)), deviation));
}

Tensor lpNormalization(Call& c) {
  const Tensor x = widen(c[0]);
  const Tensor length = norm(x, Dims{axisOf(c, -1)}, true, c.number("p", 2));
  return likeInput(c, ops::div(x, where(eq(length, 0.0), 1.0, length)));
}

/// The mean of the squares of neighbouring channels is a pooling, with the channels as rows.
Tensor localResponseNormalization(Call& c) {
  const Tensor x = widen(c[0]);
  requireRank(x, 2, kMaxRank);
  if (x.size() == 0) return c[0];
  const int size = atLeast(1, c.integer("size"), "size");
  const Tensor squares = reshape(square(x), {x.shape()[0], x.shape()[1], -1});
  const Tensor means =
      avgPool(squares, 2, {size, 1}, {1}, {(size - 1) / 2, size / 2, 0, 0}, {1}, false, true);
  const Tensor base = add(mul(reshape(means, x.shape()), c.number("alpha", 1e-4)), c.number("bias", 1));
  return likeInput(c, mul(x, ops::pow(base, -c.number("beta", 0.75))));
}

SMOLDER_OPERATORS(kNorms) = {
    {"LayerNormalization", layerNormalization, "axis epsilon stash_type", kSameShape},
    {"RMSNormalization", [](Call& c) { return normalizeRows(c, {}, false); }, "axis epsilon stash_type",
     kSameShape},
    {"BatchNormalization", batchNormalization, "epsilon momentum spatial training_mode", kSameShape},
    {"InstanceNormalization", [](Call& c) { return instanceNorm(c[0], c[1], c[2], epsilonOf(c)); }, "epsilon",
     kSameShape},
    {"GroupNormalization", groupNormalization, "epsilon num_groups stash_type", kSameShape},
    {"MeanVarianceNormalization", meanVarianceNormalization, "axes epsilon", kSameShape},
    {"LpNormalization", lpNormalization, "axis p", kSameShape},
    {"LRN", localResponseNormalization, "alpha beta bias size", kSameShape},
};

}  // namespace
}  // namespace smolder::onnx
