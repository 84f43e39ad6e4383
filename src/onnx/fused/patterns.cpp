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
#include "ops/norm/norms.h"
#include "ops/norm/softmax.h"
#include "ops/quant/quantize.h"

namespace smolder::onnx {
namespace {

/// The first input of a product, and the grid that is the fourth, if any. The integer kernels round to that
/// as they read. For a gradient, a NaN scale or a depthwise weight, the input is rounded here instead.
struct Rounded {
  explicit Rounded(const Call& c) : x(dequantize(c[0])) {
    if (!c.optional(3)) return;
    const std::vector<double> numbers = numbersOf(c[3]);
    const bool fits = numbers[0] > 0 && std::isfinite(numbers[0]) && numbers[1] <= 0 && numbers[2] >= 0 &&
                      numbers[2] - numbers[1] <= UINT8_MAX;
    const bool isFloat32 = x.dtype() == DType::Float32 && (!c.optional(2) || c[2].dtype() == DType::Float32);
    if (fits && isFloat32 && !isTracked(x) && isQuantized(c[1].dtype()) && !isTracked(c[1]) &&
        c[1].rank() > 1 && c[1].shape()[1] > 1) {
      grid = {static_cast<float>(numbers[0]), static_cast<int>(numbers[1]), static_cast<int>(numbers[2])};
    } else {
      x = fakeQuantized(x, c[3]);
    }
  }

  Tensor x;
  kernels::Grid grid{};
};

Tensor roundedLinear(Call& c) {
  const Rounded input(c);
  return linearOnGrid(input.x, transpose(c[1]), c.optional(2), input.grid);
}

Tensor roundedConv(Call& c) {
  const Rounded input(c);
  return convolve(c, input.x, c[1], c.optional(2), input.grid);
}

/// Normalize(x, weight, bias) over `axes`. The weight and the bias are vectors along the last dim.
Tensor normalize(Call& c) {
  const Tensor& x = c[0];
  const Dims axes = normalizeDims(c.dims("axes"), x.rank());
  const auto fits = [&](const Tensor& vector) {
    return axes == Dims{x.rank() - 1} && (!vector || vector.shape() == Dims{x.shape().back()});
  };
  const bool isCentered = c.flag("centered");
  Tensor weight = c.optional(1);
  Tensor bias = c.optional(2);
  const auto normalizeRows = [&](const Tensor& rows, const Tensor& scale, const Tensor& shift) {
    const double epsilon = c.number("epsilon");
    return isCentered ? layerNorm(rows, scale, shift, epsilon) : rmsNorm(rows, scale, epsilon);
  };
  if (fits(weight) && fits(bias) && (isCentered || !bias)) return normalizeRows(x, weight, bias);

  Dims order;
  for (int dim = 0; dim < x.rank(); ++dim)
    if (!axes.contains(dim)) order.push(dim);
  const int kept = order.size();
  order = order + axes;
  Dims inverse = order;
  for (int dim = 0; dim < x.rank(); ++dim) inverse[order[dim]] = dim;
  const Tensor moved = permute(x, order);
  Tensor y = permute(reshape(normalizeRows(flatten(moved, kept), {}, {}), moved.shape()), inverse);
  if (weight) y = mul(y, weight);
  return bias ? add(y, bias) : y;
}

bool broadcastsTo(const Dims& shape, const Dims& target) { return broadcastShapes(shape, target) == target; }

/// Rotate(x, cosines, sines). The tables have half of the last dim, or have that twice over.
Tensor rotate(Call& c) {
  const Dims tables = broadcastShapes(c[1].shape(), c[2].shape());
  const Tensor shaped = expand(c[0], broadcastShapes(c[0].shape(), tables.with(tables.size() - 1, 1)));
  const int pairs = shaped.shape().back() / 2;
  const bool isVector = shaped.rank() == 1;
  const Tensor y = rotatePairs(isVector ? unsqueeze(shaped, 0) : shaped, narrow(c[1], -1, 0, pairs),
                               narrow(c[2], -1, 0, pairs), false);
  return isVector ? select(y, 0, 0) : y;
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
  if (isUsual)
    return together(attention(apart(query), apart(transpose(key)), apart(value), mask, false, scale));

  const auto repeated = [repeats](const Tensor& x) {
    return repeats > 1 ? repeatInterleave(x, repeats, 1) : x;
  };
  Tensor scores = mul(matmul(query, repeated(key)), scale);
  if (mask) scores = together(add(apart(scores), mask));
  const Tensor weights = softmax(scores, -1);
  return matmul(c.flag("guarded") ? where(isNan(weights), 0.0, weights) : weights, repeated(value));
}

SMOLDER_OPERATORS(kPatterns) = {
    // Linear(x, weight [K, N], bias, grid), and QuantizedConv likewise.
    {"Linear", roundedLinear, "", kSameRank | kTakesQuantized, kNewestVersion},
    {"QuantizedConv", roundedConv, SMOLDER_WINDOW_ATTRIBUTES " group", kSameRank | kTakesQuantized,
     kNewestVersion},
    {"Silu", unary<silu>, "", kElementwise, kNewestVersion},
    {"Normalize", normalize, "axes centered epsilon", kKeepsDType, kNewestVersion},
    {"Rotate", rotate, "", kKeepsDType, kNewestVersion},
    {"FusedAttention", fusedAttention, "fill guarded heads repeats scale", kKeepsDType, kNewestVersion},
};

}  // namespace
}  // namespace smolder::onnx
