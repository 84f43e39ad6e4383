// float32 and the halves run fused. float64, dropout, a gradient for the mask and gradients of gradients are
// written in ordinary ops, which hold all the scores at once.
#include "ops/attention/attention.h"

#include <cmath>

#include "autodiff/record.h"
#include "kernels/attention/attention.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/math.h"
#include "ops/gemm/matmul.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "primitives/dense_product.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

constexpr double kHidden = -__builtin_inf();

/// The three tensors have one rank, of 3 or more, and the same dims before the heads.
struct Inputs {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  bool isCausal;
  double scale;
};

int headsOf(const Tensor& x) { return x.rank() > 2 ? x.shape().end()[-3] : 1; }
int positionsOf(const Tensor& x) { return x.shape().end()[-2]; }
Dims leading(const Tensor& x, int dropped) { return x.shape().slice(0, std::max(x.rank() - dropped, 0)); }
Dims withLast(const Tensor& x, int size) { return x.shape().with(x.rank() - 1, size); }

/// The heads that share a key head, as one head with all their positions.
Tensor grouped(const Tensor& x, const Tensor& key) {
  const int rows = headsOf(x) / std::max(headsOf(key), 1) * positionsOf(x);
  return reshape(x, leading(key, 2) + Dims{rows, x.shape().back()});
}

/// `x` times the matrix of its key head.
Tensor timesShared(const Tensor& x, const Tensor& shared) {
  return reshape(matmul(grouped(x, shared), shared), withLast(x, shared.shape().back()));
}

Tensor weightsOf(const Inputs& in, DType dtype) {
  Tensor scores = timesShared(mul(cast(in.query, dtype), in.scale), transpose(in.key));
  if (scores.size() == 0) return scores;
  if (in.mask)
    scores = in.mask.dtype() == DType::Bool ? where(in.mask, scores, kHidden) : add(scores, in.mask);
  if (in.isCausal) {
    const int keys = positionsOf(in.key);
    const Tensor lastSeen = unsqueeze(arange(keys - positionsOf(in.query), keys, 1, DType::Int32), 1);
    scores = where(le(arange(0, keys, 1, DType::Int32), lastSeen), scores, kHidden);
  }
  const Tensor largest = max(detach(scores), Dims{-1}, true);
  const Tensor isBlind = eq(largest, kHidden);
  const Tensor weights = exp(sub(scores, where(isBlind, 0.0, largest)));
  return div(weights, where(isBlind, 1.0, sum(weights, Dims{-1}, true)));
}

void composedGradients(const Inputs& in, Grad cotangent, Tensor* gradients) {
  const Tensor g = cast(cotangent, DType::Float32);
  const Tensor weights = weightsOf(in, DType::Float32);
  const Tensor toWeights = timesShared(g, transpose(in.value));
  const Tensor toScores =
      mul(mul(weights, in.scale), sub(toWeights, sum(mul(weights, toWeights), Dims{-1}, true)));
  gradients[0] = timesShared(toScores, in.key);
  gradients[1] = matmul(transpose(grouped(toScores, in.key)), grouped(in.query, in.key));
  gradients[2] = matmul(transpose(grouped(weights, in.key)), grouped(g, in.key));
}

/// A quantized tensor counts its elements as bytes from address 0.
kernels::Strided cacheOperand(const Tensor& x) {
  if (!isQuantized(x.dtype())) return x.strided();
  return {kernels::advance(nullptr, x.layout().offset, 1), DType::Uint8, x.strides()};
}

kernels::Attention describe(const Inputs& in) {
  kernels::Strided mask{};
  if (in.mask) {
    // Only the strides are expanded: all the scores may be more than a tensor can hold.
    mask = in.mask.strided();
    for (int dim = 0; dim < in.mask.rank(); ++dim) mask.strides[dim] *= in.mask.shape()[dim] > 1 ? 1 : 0;
    mask.strides = Dims::filled(in.query.rank() - in.mask.rank(), 0) + mask.strides;
  }
  return {leading(in.query, 2),
          leading(in.key, 2),
          positionsOf(in.query),
          positionsOf(in.key),
          in.query.shape().back(),
          in.value.shape().back(),
          in.query.strided(),
          cacheOperand(in.key),
          cacheOperand(in.value),
          mask,
          in.isCausal,
          static_cast<float>(in.scale)};
}

void fusedGradients(const Inputs& in, Grad cotangent, Tensor* gradients) {
  const auto transposedZeros = [](const Tensor& x) {
    return transpose(zeros(leading(x, 2) + Dims{x.shape().back(), positionsOf(x)}, DType::Float32));
  };
  const Tensor g = contiguous(cast(cotangent, DType::Float32));
  gradients[0] = Tensor::empty(in.query.shape(), DType::Float32);
  gradients[1] = transposedZeros(in.key);
  gradients[2] = transposedZeros(in.value);
  kernels::attendBackward(describe(in), g.data<float>(), gradients[0].data<float>(),
                          gradients[1].data<float>(), gradients[2].data<float>());
}

Tensor fused(Inputs& in, DType dtype) {
  if (in.mask) {
    const Tensor rows = expand(in.mask, leading(in.mask, 1) + Dims{positionsOf(in.key)});
    in.mask = withContiguousRows(rows, rows.dtype() == DType::Bool ? DType::Bool : DType::Float32);
  }
  const Tensor out = emptyRowsLike(in.query, withLast(in.query, in.value.shape().back()), DType::Float32);
  kernels::Attention problem = describe(in);
  std::optional<kernels::Packed> codes[2];
  if (isQuantized(in.key.dtype())) problem.keyCodes = &codes[0].emplace(packedOf(in.key));
  if (isQuantized(in.value.dtype())) problem.valueCodes = &codes[1].emplace(packedOf(in.value));
  kernels::attend(problem, out.strided());
  return record(cast(out, dtype))
      .wrtAll({in.query, in.key, in.value}, [in](const autodiff::Step& step, Tensor* gradients) {
        const bool nests =
            isTracked(step.cotangent) || isTracked(in.query) || isTracked(in.key) || isTracked(in.value);
        (nests ? composedGradients : fusedGradients)(in, step.cotangent, gradients);
      });
}

void requireFitting(const Tensor& query, const Tensor& key, const Tensor& value) {
  const char* roles[] = {"the query", "key", "value"};
  const char* const* role = roles;
  for (const Tensor* operand : {&query, &key, &value}) {
    requireFloat(*operand, *role);
    requireRank(*operand, 2, kMaxRank, *role++);
  }
  const char* problem = nullptr;
  if (key.shape().back() != query.shape().back()) problem = "the key must have as many features as the query";
  if (positionsOf(value) != positionsOf(key)) problem = "the value must have as many positions as the key";
  for (const int heads : {headsOf(key), headsOf(value)}) {
    if (heads > 0 ? headsOf(query) % heads != 0 : headsOf(query) > 0)
      problem = "the query's heads must be a multiple of the key's and the value's";
  }
  if (problem == nullptr) return;
  fail(Fault::Shape, "query {}, key {} and value {} do not fit as [batch, heads, position, feature]: {}",
       query.shape(), key.shape(), value.shape(), problem);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool isCausal, std::optional<double> scale) {
  return attentionWithDropout(query, key, value, mask, isCausal, scale, 0, {});
}

Tensor attentionWithDropout(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                            bool isCausal, std::optional<double> scale, double chance, Stream stream) {
  if (chance < 0 || chance > 1) fail(Fault::Argument, "dropout must be from 0 to 1, not {}", chance);
  requireFitting(query, key, value);
  const Dims batch = broadcastShapes(leading(query, 3), broadcastShapes(leading(key, 3), leading(value, 3)));
  const auto batched = [&](const Tensor& x) {
    const Dims shape = batch + Dims{headsOf(x), positionsOf(x), x.shape().back()};
    Tensor full = shape == x.shape() ? x : expand(x, shape);
    if (headsOf(key) == headsOf(value) || headsOf(x) == headsOf(query)) return full;
    return repeatInterleave(dequantize(full), headsOf(query) / headsOf(x), -3);
  };
  const int features = query.shape().back();
  Inputs in{batched(dequantize(query)), batched(key), batched(value),
            dequantize(mask),           isCausal,     scale.value_or(1 / std::sqrt(std::max(features, 1)))};
  if (mask) {
    if (mask.dtype() != DType::Bool && !isFloat(in.mask.dtype()))
      fail(Fault::DType, "mask must be bool (true shows a key) or a float to add, not {}", mask.dtype());
    requireBroadcastsTo(mask, withLast(in.query, positionsOf(key)), "mask");
  }

  const DType dtype = resultType(query, key, value);
  const bool isEmpty = in.query.size() == 0 || in.value.size() == 0;
  const bool isFused = dtype != DType::Float64 && !isEmpty && !isTracked(mask) && chance == 0;
  // A few queries read a quantized cache as it is, unless a gradient will read it again.
  const bool readsCodes =
      isFused && !isTracked(query) && !isTracked(key) && !isTracked(value) &&
      kernels::hasFewRows(int64_t{headsOf(in.query) / headsOf(in.key)} * positionsOf(query));
  for (Tensor* cache : {&in.key, &in.value}) {
    if (!readsCodes || cache->strides().back() != 1) *cache = dequantize(*cache);
  }
  const Tensor out =
      isFused ? fused(in, dtype)
              : cast(timesShared(dropout(stream, weightsOf(in, widened(dtype)), chance), in.value), dtype);
  return std::max({query.rank(), key.rank(), value.rank()}) == 2 ? squeeze(out, Dims{0}) : out;
}

}  // namespace smolder::ops
