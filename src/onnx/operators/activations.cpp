#include "onnx/operators/activations.h"

#include "onnx/operators/support.h"
#include "ops/elementwise/activations.h"
#include "ops/norm/softmax.h"
#include "ops/sort/order.h"

namespace smolder::onnx {

Tensor hardSigmoidWith(const Tensor& x, double alpha, double beta) {
  if (std::abs(alpha * 6 - 1) < 1e-6 && beta == 0.5) return hardSigmoid(x);
  return cast(clamp(add(mul(widen(x), alpha), beta), 0.0, 1.0), x.dtype());
}

Tensor thresholdedRelu(const Tensor& x, double alpha) { return where(gt(x, alpha), x, 0.0); }

namespace {

Tensor parametricRelu(Call& c) {
  const Tensor& x = c[0];
  const Tensor& slope = c[1];
  requireBroadcastsTo(slope, x.shape(), "the slope");
  const int channelDim = slope.rank() - x.rank() + 1;
  const bool isPerChannel = x.rank() > 1 && channelDim >= 0 && slope.shape()[channelDim] == slope.size();
  if (isFloat(x.dtype()) && (isPerChannel || slope.size() == 1)) return prelu(x, flatten(slope));
  return where(lt(x, 0.0), mul(x, slope), x);
}

Tensor scaledElu(Call& c) {
  return likeInput(c, mul(elu(widen(c[0]), c.number("alpha", 1.67326319)), c.number("gamma", 1.05070102)));
}

Tensor continuousElu(Call& c) {
  const double alpha = c.number("alpha", 1);
  return likeInput(c, mul(elu(ops::div(widen(c[0]), alpha), 1), alpha));
}

Tensor shrink(Call& c) {
  const Tensor x = isFloat(c[0].dtype()) ? widen(c[0]) : cast(c[0], DType::Float64);
  return likeInput(
      c, where(gt(ops::abs(x), c.number("lambd", 0.5)), sub(x, mul(sign(x), c.number("bias", 0))), 0.0));
}

Tensor swish(const Call& c, const Tensor& x) {
  const double alpha = c.number("alpha", 1);
  return alpha == 1 ? silu(x) : mul(x, sigmoid(mul(x, alpha)));
}

Tensor geluOf(const Call& c, const Tensor& x) { return gelu(x, c.flag("approximate")); }

Tensor gated(const Call& c, Tensor (*activation)(const Call&, const Tensor&)) {
  requireShape(c[1], c[0].shape(), "B");
  return likeInput(c, mul(activation(c, widen(c[0])), c[1]));
}

Tensor hardmax(const Tensor& x, int dim) {
  if (x.size() == 0) return x;
  return cast(eq(argmax(x, dim, true), along(iota(x.shape()[dim]), dim, x.rank())), x.dtype());
}

/// Before version 13, all the dims from `axis` on count as one.
Tensor overAxis(const Call& c, Tensor (*op)(const Tensor&, int)) {
  const Tensor& x = c[0];
  const bool flattens = c.version() < 13;
  const int axis = axisOf(c, flattens ? 1 : -1);
  return flattens && axis < x.rank() - 1 ? reshape(op(asMatrix(x, axis), 1), x.shape()) : op(x, axis);
}

SMOLDER_OPERATORS(kActivations) = {
    {"Relu", unary<relu>, "", kElementwise},
    {"LeakyRelu", [](Call& c) { return leakyRelu(c[0], c.number("alpha", 0.01)); }, "alpha", kElementwise},
    {"PRelu", parametricRelu, "", kElementwise},
    {"ThresholdedRelu", [](Call& c) { return thresholdedRelu(c[0], c.number("alpha", 1)); }, "alpha",
     kElementwise},
    {"Elu", [](Call& c) { return elu(c[0], c.number("alpha", 1)); }, "alpha", kElementwise},
    {"Selu", scaledElu, "alpha gamma", kElementwise},
    {"Celu", continuousElu, "alpha", kElementwise},
    {"Shrink", shrink, "bias lambd", kElementwise},
    {"Sigmoid", unary<sigmoid>, "", kElementwise},
    {"HardSigmoid",
     [](Call& c) { return hardSigmoidWith(c[0], c.number("alpha", 0.2), c.number("beta", 0.5)); },
     "alpha beta", kElementwise},
    {"HardSwish", unary<hardSwish>, "", kElementwise},
    {"Mish", unary<mish>, "", kElementwise},
    {"Softplus", [](Call& c) { return softplus(c[0], 1); }, "", kElementwise},
    {"Softsign", unary<softsign>, "", kElementwise},
    {"Gelu", [](Call& c) { return geluOf(c, c[0]); }, "approximate=none|tanh", kElementwise},
    {"GeGLU", [](Call& c) { return gated(c, geluOf); }, "approximate=none|tanh", kElementwise},
    {"Swish", [](Call& c) { return likeInput(c, swish(c, widen(c[0]))); }, "alpha", kElementwise},
    {"SwiGLU", [](Call& c) { return gated(c, swish); }, "alpha", kElementwise},
    {"Softmax", [](Call& c) { return overAxis(c, softmax); }, "axis", kSameShape},
    {"LogSoftmax", [](Call& c) { return overAxis(c, logSoftmax); }, "axis", kSameShape},
    {"Hardmax", [](Call& c) { return overAxis(c, hardmax); }, "axis", kSameShape},
};

}  // namespace
}  // namespace smolder::onnx
