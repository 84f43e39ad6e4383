#include "ops/elementwise/activations.h"

#include "autodiff/record.h"
#include "kernels/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/fused_unary.h"
#include "ops/elementwise/halves.h"
#include "ops/elementwise/math.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using namespace kernels;
using enum FusedUnary::Source;

Tensor sigmoidSecondDerivative(const Tensor& y, const MapParams& /*params*/) { return sub(1.0, add(y, y)); }

/// The second derivative of x sigmoid(u), for u = linear x + cubic x^3.
Tensor gatedSecondDerivative(const Tensor& x, const MapParams& params) {
  const double linear = params.values[0];
  const Tensor cubicTerm = mul(square(x), params.values[1]);
  const Tensor gate = sigmoid(mul(x, add(cubicTerm, linear)));
  const Tensor rate = add(mul(cubicTerm, 3.0), linear);
  const Tensor fromRate = add(mul(cubicTerm, 12.0), 2 * linear);
  return mul(mul(gate, sub(1.0, gate)),
             add(fromRate, mul(mul(x, square(rate)), sigmoidSecondDerivative(gate, {}))));
}

Tensor geluSecondDerivative(const Tensor& x, const MapParams& /*params*/) {
  const Tensor squared = square(x);
  return mul(mul(exp(mul(squared, -0.5)), kNormalPeak), sub(2.0, squared));
}

Tensor eluSecondDerivative(const Tensor& x, const MapParams& params) {
  return where(gt(x, 0.0), 0.0, mul(exp(clamp(x, {}, 0.0)), params.values[0]));
}

Tensor hardSwishSecondDerivative(const Tensor& x, const MapParams& /*params*/) {
  return div(cast(lt(abs(x), 3.0), x.dtype()), 3.0);
}

const FusedUnary kFusedRelu{kRelu, kReluGradient, Output};
const FusedUnary kFusedLeakyRelu{kLeakyRelu, kLeakyReluGradient, Input};
const FusedUnary kFusedElu{kElu, kEluGradient, Input, eluSecondDerivative};
const FusedUnary kFusedGelu{kGelu, kGeluGradient, Input, geluSecondDerivative};
const FusedUnary kFusedGeluTanh{kGeluTanh, kGeluTanhGradient, Input, gatedSecondDerivative};
const FusedUnary kFusedSilu{kSilu, kSiluGradient, Input, gatedSecondDerivative};
const FusedUnary kFusedSigmoid{kSigmoid, kSigmoidGradient, Output, sigmoidSecondDerivative};
const FusedUnary kFusedHardSigmoid{kHardSigmoid, kHardSigmoidGradient, Input};
const FusedUnary kFusedHardSwish{kHardSwish, kHardSwishGradient, Input, hardSwishSecondDerivative};

/// ln(1 + exp(beta x)) / beta, or just x where beta x reaches `threshold`.
Tensor softRamp(const Tensor& x, double beta, double threshold) {
  return record(map(kSoftplus, floating(x.dtype()), x, {beta, threshold})).wrt(x, [x, beta](Grad g) {
    return mul(g, sigmoid(beta == 1 ? widen(x) : mul(widen(x), beta)));
  });
}

}  // namespace

Tensor relu(const Tensor& x) { return kFusedRelu(x); }
Tensor sigmoid(const Tensor& x) { return kFusedSigmoid(x); }
Tensor silu(const Tensor& x) { return kFusedSilu(x, {1, 0}); }
Tensor hardSigmoid(const Tensor& x) { return kFusedHardSigmoid(x); }
Tensor hardSwish(const Tensor& x) { return kFusedHardSwish(x); }
Tensor elu(const Tensor& x, double alpha) { return kFusedElu(x, {alpha, 1}); }
Tensor logSigmoid(const Tensor& x) { return softRamp(x, -1, __builtin_inf()); }

Tensor leakyRelu(const Tensor& x, double slope) {
  // A slope of 0 would make NaN of minus infinity.
  return slope == 0 ? relu(cast(x, floating(x.dtype()))) : kFusedLeakyRelu(x, {slope});
}

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return kFusedElu(x, {kAlpha * kScale, kScale});
}

Tensor gelu(const Tensor& x, bool usesTanh) {
  return usesTanh ? kFusedGeluTanh(x, {kGeluLinear, kGeluCubic}) : kFusedGelu(x);
}

Tensor softplus(const Tensor& x, double beta) {
  if (beta == 0) fail(Fault::Argument, "beta must not be 0");
  return softRamp(x, beta, 20);
}

Tensor mish(const Tensor& x) {
  return record(map(kMish, floating(x.dtype()), x)).wrt(x, [x](Grad g) {
    const Tensor wide = widen(x);
    const Tensor gate = tanh(softplus(wide, 1));
    return mul(g, add(gate, mul(mul(wide, sigmoid(wide)), sub(1.0, square(gate)))));
  });
}

Tensor softsign(const Tensor& x) {
  return record(map(kSoftsign, floating(x.dtype()), x)).wrt(x, [x](Grad g) {
    return div(g, square(add(abs(widen(x)), 1.0)));
  });
}

Tensor prelu(const Tensor& x, const Tensor& slopes) {
  const int channels = x.rank() > 1 ? x.shape()[1] : 1;
  if (slopes.rank() > 1 || (slopes.size() != 1 && slopes.size() != channels)) {
    fail(Fault::Shape, "the weight must have shape [1] or [{}] for an input of shape {}, but has shape {}",
         channels, x.shape(), slopes.shape());
  }
  const Tensor spread =
      reshape(slopes, x.rank() > 1 ? Dims::filled(x.rank() - 1, 1).with(0, slopes.size()) : Dims());
  return record(map2(kPrelu, floating(resultType(x, slopes)), x, spread))
      .wrt(x, [x, spread](Grad g) { return where(gt(x, 0.0), g, mul(g, spread)); })
      .wrt(spread, [x](Grad g) { return mul(g, clamp(x, {}, 0.0)); });
}

Tensor glu(const Tensor& x, int dim) {
  requireRank(x, 1, kMaxRank);
  const int size = x.shape()[normalizeDim(dim, x.rank())];
  if (size % 2 != 0)
    fail(Fault::Shape, "dim {} of shape {} is cut in half, so its size must be even", dim, x.shape());
  const DType dtype = floating(x.dtype());
  const Tensor wide = cast(x, widened(dtype));
  return cast(mul(narrow(wide, dim, 0, size / 2), sigmoid(narrow(wide, dim, size / 2, size / 2))), dtype);
}

}  // namespace smolder::ops
