// One optimizer step on one parameter, in a single pass.
#pragma once

#include "runtime/dtype.h"

namespace smolder::kernels {

/// bindings/js/optim/elementwise.ts lists these in the same order, and says what each optimizer keeps.
enum class UpdateRule : uint8_t { Momentum, Adam, RootMeanSquare };

/// Likewise. `g = gradientScale * gradient + decay * p` feeds the rule, and `p = shrink * p - rate * step`.
struct UpdateFactors {
  double gradientScale, decay, shrink, rate;
  /// `first = keepFirst * first + takeFirst * g`, and `second` likewise with the square of `g`.
  double keepFirst, takeFirst, keepSecond, takeSecond;
  /// What divides the step is `sqrt(second) + eps`.
  double eps;
  /// Momentum: Nesterov's form if not 0. RootMeanSquare: the share of `third`, a velocity, that is kept.
  double extra;
};

/// The arrays of a step. `Third` is the largest `Second` so far for Adam, and a velocity for RootMeanSquare.
enum UpdateArray : uint8_t { kParameter, kFirst, kSecond, kThird, kUpdateArrays };

/// All are dense and of `dtype`, float32 or float64. State that a rule does without is null on both sides.
void update(UpdateRule rule, DType dtype, int count, const void* gradient, const void* const* before,
            void* const* after, const UpdateFactors& factors);

}  // namespace smolder::kernels
