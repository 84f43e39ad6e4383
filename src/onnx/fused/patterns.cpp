// The operators that passes put in place of patterns. No file can name them, since they are of a version that
// none has. A pass seldom knows shapes, so each falls back on the pattern's own arithmetic where they are
// unusual.
#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "onnx/quantized/linear_quantization.h"
#include "ops/attention/attention.h"
#include "ops/attention/rope.h"
#include "ops/elementwise/activations.h"
#include "ops/gemm/matmul.h"
#include "ops/gemm/panels.h"
#include "ops/norm/norms.h"
#include "ops/norm/softmax.h"
#include "ops/reduce/statistics.h"

namespace smolder::onnx {
namespace {

/// Linear(x, weight [K, N], bias, grid). The weight may be in panels, which hold `columns` columns, and may
/// need `x` to be multiplied by `scale`.
Tensor linearNode(Call& c) {
  const GridInput input(c[0], c.optional(3));
  const Tensor x = c.has("scale") ? mul(input.x, c.number("scale")) : input.x;
  const Tensor bias = widen(c.optional(2));
  return c[1].rank() == 3 ? linearByPanels(x, c[1], c.integer("columns"), bias)
                          : linearOnGrid(x, transpose(c[1]), bias, input.grid);
}

/// QuantizedConv(x, weight, bias, grid).
Tensor quantizedConv(Call& c) {
  const GridInput input(c[0], c[3]);
  return convolve(c, input.x, c[1], widen(c.optional(2)), input.grid);
}

/// Normalize(x, weight, bias) over `axes`. The weight and the bias are vectors along the last dim.
Tensor normalize(Call& c) {
  const Tensor& x = c[0];
  const Tensor& weight = c.optional(1);
  const Tensor& bias = c.optional(2);
  const Dims axes = normalizeDims(c.dims("axes"), x.rank());
  const double epsilon = c.number("epsilon");
  const bool isCentered = c.flag("centered");
  const auto fits = [&](const Tensor& vector) { return !vector || vector.shape() == Dims{x.shape().back()}; };
  const bool hasRows = x.rank() > 0 && axes == Dims{x.rank() - 1} && x.strides().back() == 1;
  if (hasRows && fits(weight) && fits(bias) && (isCentered || !bias))
    return isCentered ? layerNorm(x, weight, bias, epsilon) : rmsNorm(x, weight, epsilon);

  // Reductions read any order of memory in place, so channels-last stays so, and the rest joins what follows.
  const Tensor spread = isCentered ? variance(x, axes, true, 0) : mean(square(x), axes, true);
  Tensor y = mul(isCentered ? sub(x, mean(x, axes, true)) : x, rsqrt(add(spread, epsilon)));
  if (weight) y = mul(y, weight);
  return bias ? add(y, bias) : y;
}

bool broadcastsTo(const Dims& shape, const Dims& target) { return broadcastShapes(shape, target) == target; }

/// The first or the second member of each pair along the last dim.
Tensor memberOf(const Call& c, const Tensor& x, int member) {
  const int last = x.rank() - 1;
  const int pairs = x.shape()[last] / 2;
  const bool isInterleaved = c.flag("interleaved");
  return select(reshape(x, x.shape().slice(0, last) + (isInterleaved ? Dims{pairs, 2} : Dims{2, pairs})),
                isInterleaved ? -1 : -2, member);
}

/// The cosines and the sines for each pair, stacked, from tables that have them for each member. If the two
/// members' differ, or may come to, it gives a number.
Tensor pairTables(Call& c) {
  const Dims shape = broadcastShapes(c[0].shape(), c[1].shape());
  const Tensor both = stack({expand(c[0], shape), expand(c[1], shape)}, 0);
  const Tensor first = memberOf(c, both, 0);
  return isTracked(both) || hasAny(ne(first, memberOf(c, both, 1))) ? zeros({}, DType::Bool)
                                                                    : contiguous(first);
}

/// Rotate(x, cosines, sines) with tables for each pair, or Rotate(x, cosines, sines, PairTables).
Tensor rotate(Call& c) {
  const bool isInterleaved = c.flag("interleaved");
  const Tensor& paired = c.optional(3);
  if (paired && paired.rank() == 0) {
    const Tensor rotated = stack({neg(memberOf(c, c[0], 1)), memberOf(c, c[0], 0)}, isInterleaved ? -1 : -2);
    return add(mul(c[0], c[1]), mul(reshape(rotated, c[0].shape()), c[2]));
  }
  const Dims tables = paired ? sizesFrom(paired, 1) : broadcastShapes(c[1].shape(), c[2].shape());
  const auto table = [&](int which) {
    return paired ? select(paired, 0, which) : expand(c[1 + which], tables);
  };
  const Dims shape = broadcastShapes(c[0].shape(), tables.with(tables.size() - 1, 1));
  const Tensor x = expand(c[0], shape.size() == 1 ? Dims{1} + shape : shape);
  const Tensor y = rotatePairs(x, table(0), table(1), isInterleaved);
  return shape.size() == 1 ? select(y, 0, 0) : y;
}

/// FusedAttention(query, transposed key, value, mask). Each head of the key and the value serves `repeats` of
/// the query's. With `heads`, the first dim is the batch times that many, and the mask has the two apart.
Tensor fusedAttention(Call& c) {
  Tensor operands[] = {c[0], c[1], c[2]};
  auto& [query, key, value] = operands;
  const Tensor& mask = c.optional(3);
  const int heads = c.integer("heads");
  const int repeats = c.integer("repeats");
  const double scale = c.number("scale");
  const int rank = query.rank();
  const auto batchOf = [](const Tensor& x) { return x.shape().slice(0, std::max(x.rank() - 2, 0)); };
  Dims batch = batchOf(key);
  if (repeats > 1) batch[1] *= repeats;
  bool isUsual = rank >= 2 && key.rank() == rank && value.rank() == rank && batchOf(query) == batch &&
                 batchOf(key) == batchOf(value);
  const auto apart = [heads](const Tensor& x) {
    return heads > 0 ? reshape(x, Dims{x.shape()[0] / heads, heads} + sizesFrom(x, 1)) : x;
  };
  const auto together = [heads](const Tensor& x) { return heads > 0 ? flatten(x, 0, 1) : x; };
  if (isUsual && mask) {
    const Dims rows = apart(query).shape();
    isUsual = broadcastsTo(mask.shape(), rows.with(rows.size() - 1, key.shape().back()));
  }
  if (isUsual && c.has("fill") && (isTracked(query) || isTracked(key)) && mask.rank() > 0 &&
      mask.size() > 0) {
    // A row that is all filled does not depend on its scores. A query of zeros gives it that gradient.
    query = together(where(le(ops::max(mask, Dims{-1}, true), c.number("fill")), 0.0, apart(query)));
  }
  if (isUsual) {
    Tensor y = together(attention(apart(query), apart(transpose(key)), apart(value), mask, false, scale));
    // The pattern's guard also hides a NaN among the scores, which the kernel passes on.
    if (!c.flag("guarded") || !std::isnan(sum(detach(y), {}, false).item())) return y;
  }

  const auto repeated = [repeats](const Tensor& x) {
    return repeats > 1 ? repeatInterleave(x, repeats, 1) : x;
  };
  Tensor scores = mul(matmul(query, repeated(key)), scale);
  if (mask) scores = together(add(apart(scores), mask));
  const Tensor weights = softmax(scores, -1);
  return matmul(c.flag("guarded") ? where(isNan(weights), 0.0, weights) : weights, repeated(value));
}

/// Adding 0 drops the sign of a zero.
Tensor phase(const Tensor& y, const Tensor& x) { return ops::atan2(add(y, 0.0), add(x, 0.0)); }

SMOLDER_OPERATORS(kPatterns) = {
    {"Linear", linearNode, "columns scale", kSameRank | kTakesQuantized, kNewestVersion},
    {"QuantizedConv", quantizedConv, SMOLDER_WINDOW_ATTRIBUTES " group", kSameRank | kTakesQuantized,
     kNewestVersion},
    {"Phase", binary<phase>, "", kElementwise, kNewestVersion},
    {"Silu", unary<silu>, "", kElementwise, kNewestVersion},
    {"Normalize", normalize, "axes centered epsilon", kKeepsDType, kNewestVersion},
    {"PairTables", pairTables, "interleaved", 0, kNewestVersion},
    {"Rotate", rotate, "interleaved", kKeepsDType, kNewestVersion},
    {"FusedAttention", fusedAttention, "fill guarded heads repeats scale", kKeepsDType, kNewestVersion},
};

}  // namespace
}  // namespace smolder::onnx
