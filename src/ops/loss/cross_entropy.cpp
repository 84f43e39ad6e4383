#include "autodiff/record.h"
#include "kernels/norm/softmax.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/index/index.h"
#include "ops/loss/losses.h"
#include "ops/norm/softmax.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

/// Checked int32 classes, with `kIgnoredClass` in place of `ignoreIndex`.
Tensor classesOf(const Tensor& target, int classCount, int ignoreIndex) {
  requireInteger(target, "a target of classes");
  const Tensor wide = contiguous(cast(target, DType::Int64));
  Tensor classes = Tensor::empty(target.shape(), DType::Int32);
  const int bad = kernels::readClasses(classes.data<int32_t>(), wide.data<int64_t>(), wide.size(), classCount,
                                       ignoreIndex);
  if (bad >= 0) {
    fail(Fault::Index, "target {} is not a class; it must be from 0 to {}, or the ignoreIndex {}",
         wide.data<int64_t>()[bad], classCount - 1, ignoreIndex);
  }
  return classes;
}

Tensor isCounted(const Tensor& classes) { return ne(classes, kernels::kIgnoredClass); }

/// Minus the log-softmax of each row of `x`, which is row-major, at the row's class.
Tensor classLosses(const Tensor& x, const Tensor& classes) {
  const kernels::Rows rows{x.dtype(), classes.size(), x.shape().back()};
  Tensor losses = Tensor::empty(classes.shape(), x.dtype());
  kernels::classLosses(rows, losses.data(), x.data(), classes.data<int32_t>());
  return record(std::move(losses)).wrt(x, [x, classes, rows](Grad g) {
    if (isTracked(g) || isTracked(x)) {
      const Tensor column = unsqueeze(classes, -1);
      const Tensor isClass = eq(column, arange(0, rows.length, 1, DType::Int32));
      return where(isCounted(column), mul(sub(softmax(x, -1), isClass), unsqueeze(g, -1)), 0.0);
    }
    Tensor out = Tensor::empty(x.shape(), x.dtype());
    kernels::classLossesGradient(rows, out.data(), x.data(), classes.data<int32_t>(), contiguous(g).data());
    return out;
  });
}

/// The loss of each row against `shares` of its classes, which broadcast.
Tensor sharedLosses(const Tensor& x, const Tensor& shares, const Tensor& weight) {
  return neg(sum(mul(logSoftmax(x, -1), weight ? mul(shares, weight) : shares), Dims{-1}, false));
}

}  // namespace

Tensor crossEntropy(const Tensor& logits, const Tensor& target, const Tensor& classWeight, int ignoreIndex,
                    double smoothing, LossReduction reduction) {
  requireRank(logits, 1, kMaxRank, "the logits");
  if (smoothing < 0 || smoothing > 1)
    fail(Fault::Argument, "labelSmoothing must be from 0 to 1, but is {}", smoothing);
  const int classDim = logits.rank() > 1 ? 1 : 0;
  const int classCount = logits.shape()[classDim];
  if (classWeight && classWeight.shape() != Dims{classCount})
    fail(Fault::Shape, "the weight must have shape [{}], one for each class, but has shape {}", classCount,
         classWeight.shape());
  const bool isSoft = target.shape() == logits.shape() && isFloat(target.dtype());
  Dims samples = logits.shape();
  samples.erase(classDim);
  if (!isSoft && target.shape() != samples) {
    fail(Fault::Shape,
         "logits of shape {} need classes of shape {}, or float probabilities of their own shape; the target "
         "has shape {}",
         logits.shape(), samples, target.shape());
  }

  const DType dtype = floating(resultType(logits, classWeight, isSoft ? target : Tensor()));
  const Tensor x = contiguous(moveDim(cast(logits, widened(dtype)), classDim, -1));
  const Tensor weight = cast(classWeight, x.dtype());
  const double evenShare = smoothing / classCount;
  if (isSoft) {
    const Tensor shares = add(mul(moveDim(cast(target, x.dtype()), classDim, -1), 1 - smoothing), evenShare);
    return reduceLosses(sharedLosses(x, shares, weight), reduction, dtype);
  }

  const Tensor classes = classesOf(target, classCount, ignoreIndex);
  const Tensor counted = isCounted(classes);
  const Tensor sampleWeight =
      weight ? where(counted, reshape(indexSelect(weight, 0, flatten(classes)), samples), 0.0) : counted;
  Tensor losses = classLosses(x, classes);
  if (weight) losses = mul(losses, sampleWeight);
  if (smoothing > 0)
    losses = add(mul(losses, 1 - smoothing), where(counted, sharedLosses(x, evenShare, weight), 0.0));
  if (reduction != LossReduction::Mean) return reduceLosses(losses, reduction, dtype);
  return cast(div(sum(losses, {}, false), sum(sampleWeight, {}, false)), dtype);
}

}  // namespace smolder::ops
