// Losses that compare element with element.
#include "ops/loss/losses.h"

#include "ops/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

/// The two sides in the dtype that a loss is worked out in.
struct Sides {
  Sides(const Tensor& anyX, const Tensor& anyTarget)
      : dtype(floating(resultType(anyX, anyTarget))),
        x(cast(anyX, widened(dtype))),
        target(cast(anyTarget, widened(dtype))) {}

  DType dtype;
  Tensor x;
  Tensor target;
};

}  // namespace

Tensor reduceLosses(const Tensor& losses, LossReduction reduction, DType dtype) {
  if (reduction == LossReduction::None) return cast(losses, dtype);
  if (reduction == LossReduction::Mean) return cast(mean(losses, {}, false), dtype);
  const Tensor total = sum(losses, {}, false);
  const bool isPerSample = reduction == LossReduction::BatchMean && losses.rank() > 0;
  return cast(isPerSample ? div(total, losses.shape()[0]) : total, dtype);
}

Tensor mseLoss(const Tensor& x, const Tensor& target, LossReduction reduction) {
  const Sides sides(x, target);
  return reduceLosses(square(sub(sides.x, sides.target)), reduction, sides.dtype);
}

Tensor l1Loss(const Tensor& x, const Tensor& target, LossReduction reduction) {
  const Sides sides(x, target);
  return reduceLosses(abs(sub(sides.x, sides.target)), reduction, sides.dtype);
}

Tensor huberLoss(const Tensor& x, const Tensor& target, double delta, LossReduction reduction) {
  if (delta <= 0) fail(Fault::Argument, "delta must be above 0, but is {}", delta);
  const Sides sides(x, target);
  const Tensor error = sub(sides.x, sides.target);
  const Tensor slope = clamp(error, -delta, delta);
  return reduceLosses(mul(slope, sub(error, mul(slope, 0.5))), reduction, sides.dtype);
}

Tensor bceWithLogits(const Tensor& x, const Tensor& target, LossReduction reduction) {
  if (x.shape() != target.shape())
    fail(Fault::Shape, "the target must have the logits' shape {}, but has shape {}", x.shape(),
         target.shape());
  const Sides sides(x, target);
  return reduceLosses(sub(mul(sub(1.0, sides.target), sides.x), logSigmoid(sides.x)), reduction, sides.dtype);
}

Tensor klDiv(const Tensor& x, const Tensor& target, LossReduction reduction) {
  const Sides sides(x, target);
  const Tensor logOfTarget = log(where(eq(sides.target, 0.0), 1.0, sides.target));  // 0 ln 0 is 0.
  return reduceLosses(mul(sides.target, sub(logOfTarget, sides.x)), reduction, sides.dtype);
}

}  // namespace smolder::ops
