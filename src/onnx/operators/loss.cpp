#include "onnx/operators/support.h"
#include "ops/loss/losses.h"
#include "ops/norm/softmax.h"

namespace smolder::onnx {
namespace {

Tensor negativeLogLikelihood(const Call& c, const Tensor& logProbs) {
  const Tensor& target = c[1];
  requireRank(logProbs, 2, kMaxRank);
  Dims samples = logProbs.shape();
  samples.erase(1);
  requireShape(target, samples, "the target");
  const Tensor isCounted = ne(cast(target, DType::Float64), c.number("ignore_index", NAN));
  const Tensor classes = mul(target, isCounted);
  Tensor weights = cast(isCounted, logProbs.dtype());
  if (c.optional(2)) {
    requireShape(c[2], {logProbs.shape()[1]}, "the weight");
    weights = mul(weights, takeAlong(c[2], 0, classes));
  }
  const Tensor picked = select(gather(logProbs, 1, unsqueeze(classes, 1)), 1, 0);
  Tensor loss = where(isCounted, neg(mul(picked, weights)), 0.0);
  const auto reduction = c.choice<LossReduction>("reduction");
  if (reduction != LossReduction::None) loss = sum(loss, {}, false);
  return likeInput(c, reduction == LossReduction::Mean ? ops::div(loss, sum(weights, {}, false)) : loss);
}

Tensor softmaxCrossEntropy(Call& c) {
  const Tensor logProbs = logSoftmax(widen(c[0]), 1);
  c.setOutput(1, likeInput(c, logProbs));
  return negativeLogLikelihood(c, logProbs);
}

constexpr const char* kAttributes = "ignore_index reduction=mean|sum|none";

SMOLDER_OPERATORS(kLosses) = {
    {"NegativeLogLikelihoodLoss", [](Call& c) { return negativeLogLikelihood(c, widen(c[0])); }, kAttributes,
     kKeepsDType},
    {"SoftmaxCrossEntropyLoss", softmaxCrossEntropy, kAttributes, kKeepsDType},
};

}  // namespace
}  // namespace smolder::onnx
