#include "onnx/attention/heads.h"

#include "onnx/operators/support.h"
#include "ops/attention/attention.h"
#include "ops/attention/rope.h"
#include "ops/gemm/matmul.h"
#include "ops/norm/softmax.h"

namespace smolder::onnx {
namespace {

constexpr double kHidden = -INFINITY;

Tensor masked(const Tensor& scores, const Tensor& mask) {
  return mask.dtype() == DType::Bool ? where(mask, scores, kHidden) : add(scores, mask);
}

}  // namespace

Tensor splitHeads(const Tensor& x, int heads) {
  requireRank(x, 3, 3);
  const Dims& shape = x.shape();
  return swapDims(
      reshape(x, {shape[0], shape[1], heads, shape[2] / atLeast(1, heads, "the number of heads")}), 1, 2);
}

Tensor mergeHeads(const Tensor& x) { return flatten(swapDims(x, 1, 2), 2); }

Tensor appended(const Tensor& past, const Tensor& x) { return past ? cat({past, x}, 2) : x; }

Tensor bothMasks(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  if (a.dtype() != DType::Bool) return masked(a, b);
  return b.dtype() == DType::Bool ? where(a, b, a) : masked(b, a);
}

Tensor perSequence(const Tensor& numbers) { return reshape(numbers, {numbers.size(), 1, 1, 1}); }

Tensor Attention::run() {
  for (const Tensor* operand : {&query, &key, &value}) requireRank(*operand, 4, 4);
  const int queries = query.shape()[2];
  const int keys = key.shape()[2];
  if (scale == 0) scale = 1 / std::sqrt(std::max(query.shape()[3], 1));
  const bool isFused = softcap <= 0 && !sinks && stage == None;
  // The kernel knows the usual causal mask, and skips what it hides.
  const bool isCausal = isFused && after == 0 && offset.size() == 1 && offset.item() == keys - queries;
  const bool looksBack = before >= 0 && before < keys;
  if (looksBack || (after >= 0 && !isCausal)) {
    const Tensor ahead = sub(iota(keys), add(unsqueeze(iota(queries), 1), offset));
    if (looksBack) mask = bothMasks(mask, ge(ahead, -before));
    if (after >= 0) mask = bothMasks(mask, le(ahead, after));
  }
  if (isFused) return attention(query, key, value, mask, isCausal, scale);

  const auto repeated = [this](const Tensor& x) {
    return repeatInterleave(widen(x), query.shape()[1] / std::max(x.shape()[1], 1), 1);
  };
  Tensor x = mul(matmul(widen(query), transpose(repeated(key))), scale);
  const auto reach = [&](Stage reached) {
    if (stage == reached) scores = cast(x, query.dtype());
  };
  reach(Scaled);
  if (softcap > 0) x = mul(ops::tanh(ops::div(x, softcap)), softcap);
  reach(Capped);
  if (mask) x = masked(x, mask);
  reach(Masked);
  if (sinks) x = cat({x, expand(reshape(sinks, {-1, 1, 1}), x.shape().with(3, 1))}, 3);
  if (x.size() > 0) {
    const Tensor isBlind = eq(ops::max(detach(x), Dims{3}, true), kHidden);
    x = where(isBlind, 0.0, softmax(where(isBlind, 0.0, x), 3));
  }
  x = narrow(x, 3, 0, keys);
  reach(Weights);
  return cast(matmul(x, repeated(value)), query.dtype());
}

Tensor rotateHeads(const Tensor& x, const Tensor& cosines, const Tensor& sines, const Tensor& positions,
                   bool isInterleaved) {
  const auto rows = [&](const Tensor& table) {
    return unsqueeze(positions ? embedding(positions, table) : table, -3);
  };
  return cast(rotatePairs(x, rows(cosines), rows(sines), isInterleaved), x.dtype());
}

}  // namespace smolder::onnx
