#include "kernels/loss/ctc.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/loss/losses.h"
#include "ops/shape/layout.h"
#include "runtime/allocator.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// Dense int64 values, checked to lie from 0 to `most`.
Tensor lengthsOf(const Tensor& lengths, int count, int most, const char* role) {
  requireInteger(lengths, role);
  if (lengths.rank() > 1 || lengths.size() != count)
    fail(Fault::Shape, "{} must have shape [{}], one for each sample, but has shape {}", role, count,
         lengths.shape());
  Tensor wide = contiguous(cast(lengths, DType::Int64));
  for (int i = 0; i < count; ++i) {
    const int64_t length = wide.data<int64_t>()[i];
    if (length < 0 || length > most)
      fail(Fault::Argument, "{} must be from 0 to {}, but one is {}", role, most, length);
  }
  return wide;
}

void requireClass(int64_t value, int classes, const char* role) {
  if (value < 0 || value >= classes)
    fail(Fault::Index, "{} must be from 0 to {}, but is {}", role, classes - 1, value);
}

}  // namespace

Tensor ctcLoss(const Tensor& logProbs, const Tensor& targets, const Tensor& inputLengths,
               const Tensor& targetLengths, int blank, LossReduction reduction) {
  requireRank(logProbs, 2, 3, "the log-probabilities");
  requireRank(targets, 1, 2, "the targets");
  requireFloat(logProbs, "the log-probabilities");
  requireInteger(targets, "the targets");
  const bool isBatch = logProbs.rank() == 3;
  const int count = isBatch ? logProbs.shape()[1] : 1;
  const int classes = logProbs.shape().back();
  requireClass(blank, classes, "blank");
  const bool isPadded = targets.rank() == 2;
  if (isPadded && targets.shape()[0] != count)
    fail(Fault::Shape, "the targets must have {} rows, one for each sample, but have shape {}", count,
         targets.shape());

  const Tensor labels = contiguous(cast(targets, DType::Int64));
  const Tensor steps = lengthsOf(inputLengths, count, logProbs.shape()[0], "inputLengths");
  const Tensor labelCounts = lengthsOf(targetLengths, count, targets.shape().back(), "targetLengths");
  const Scratch<kernels::CtcSample> samples(count);
  for (int i = 0, start = 0; i < count; ++i) {
    const int labelCount = labelCounts.data<int64_t>()[i];
    if (labelCount > labels.size() - start)
      fail(Fault::Shape, "targetLengths must add up to no more than the {} targets", labels.size());
    samples[i] = {static_cast<int>(steps.data<int64_t>()[i]), labelCount, labels.data<int64_t>() + start};
    for (int k = 0; k < labelCount; ++k) requireClass(samples[i].labels[k], classes, "each target");
    start += isPadded ? targets.shape()[1] : labelCount;
  }

  const Tensor x = contiguous(cast(logProbs, widened(logProbs.dtype())));
  Tensor losses = Tensor::empty(isBatch ? Dims{count} : Dims(), x.dtype());
  const Tensor slopes = isTracked(x) ? zeros(x.shape(), x.dtype()) : Tensor();
  kernels::ctcLosses({x.dtype(), x.data(), samples.data(), count, classes, blank}, losses.data(),
                     slopes ? slopes.data() : nullptr);
  losses = record(losses).wrt(x, [x, slopes](Grad g) {
    return mul(record(slopes.detached()).refusing(x, "ctcLoss has first-order gradients only"),
               unsqueeze(g, -1));
  });
  if (reduction == LossReduction::Mean) losses = div(losses, maximum(labelCounts, 1.0));
  return reduceLosses(losses, reduction, logProbs.dtype());
}

}  // namespace smolder::ops
