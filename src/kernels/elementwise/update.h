// One optimizer step on one parameter, in a single pass.
#pragma once

#include <span>

#include "runtime/dtype.h"

namespace smolder::kernels {

/// bindings/js/optim/methods.ts says what each optimizer keeps, and what factors it gives.
enum class UpdateRule : uint8_t { Momentum, Adam, RootMeanSquare };

/// With the parameter `p`, the moments `first` and `second`, and a `step` that the rule makes from them:
///
///   g      = GradientScale * gradient + WeightDecay * p
///   first  = Beta1 * first + GradientWeight1 * g
///   second = Beta2 * second + GradientWeight2 * g * g
///   p      = Shrink * p - LearningRate * step
enum class UpdateFactor : uint8_t {
  GradientScale,
  WeightDecay,
  Beta1,
  GradientWeight1,
  Beta2,
  GradientWeight2,
  Shrink,
  LearningRate,
  /// What divides the step is `sqrt(second) + Eps`.
  Eps,
  /// For Momentum: Nesterov's form if not 0.
  Nesterov,
  /// For RootMeanSquare: the share of the velocity that is kept.
  Momentum,
};

/// A value for each `UpdateFactor`.
using UpdateFactors = std::span<const double>;

/// The arrays of a step. `Third` is the largest `Second` so far for Adam, and a velocity for RootMeanSquare.
enum class UpdateArray : uint8_t { Parameter, First, Second, Third };
constexpr int kUpdateArrays = static_cast<int>(UpdateArray::Third) + 1;

/// All are dense and of `dtype`, float32 or float64. State that a rule does without is null on both sides.
void update(UpdateRule rule, DType dtype, int count, const void* gradient, const void* const* before,
            void* const* after, UpdateFactors factors);

}  // namespace smolder::kernels
