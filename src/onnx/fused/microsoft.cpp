// The fused norms, activations and products that ONNX Runtime's optimizers write.
#include "onnx/operators/activations.h"
#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "ops/elementwise/activations.h"
#include "ops/gemm/matmul.h"
#include "ops/norm/norms.h"

#define ACTIVATIONS "activation=Identity|Relu|Sigmoid|Tanh|LeakyRelu|HardSigmoid|HardSwish|Clip "
#define ACTIVATION_PARAMETERS "activation_alpha activation_beta activation_gamma activation_params"

namespace smolder::onnx {
namespace {

enum class Activation : uint8_t { Identity, Relu, Sigmoid, Tanh, LeakyRelu, HardSigmoid, HardSwish, Clip };

/// FusedConv has its parameters in a list, and FusedGemm one by one.
Tensor activate(Call& c) {
  const Numbers listed = c.numbers("activation_params");
  const auto alpha = [&](double fallback) {
    return !listed.empty() ? listed[0] : c.number("activation_alpha", fallback);
  };
  const auto beta = [&](double fallback) {
    return listed.size() > 1 ? listed[1] : c.number("activation_beta", fallback);
  };
  const Tensor& x = c[0];
  switch (c.choice<Activation>("activation")) {
    case Activation::Relu: return relu(x);
    case Activation::Sigmoid: return sigmoid(x);
    case Activation::Tanh: return ops::tanh(x);
    case Activation::LeakyRelu: return leakyRelu(x, alpha(0.01));
    case Activation::HardSigmoid: return hardSigmoidWith(x, alpha(0.2), beta(0.5));
    case Activation::HardSwish: return hardSwish(x);
    case Activation::Clip: return clamp(x, alpha(-INFINITY), beta(INFINITY));
    default: return x;
  }
}

Tensor fusedMatMul(Call& c) {
  const auto factor = [&](int input, Key turns, Key turnsBatch) {
    const Tensor x = c.flag(turnsBatch) ? moveDim(c[input], 0, -2) : c[input];
    return c.flag(turns) && x.rank() > 1 ? transpose(x) : x;
  };
  const Tensor y = matmul(factor(0, "transA", "transBatchA"), factor(1, "transB", "transBatchB"));
  return c.number("alpha", 1) == 1 ? y : mul(y, c.number("alpha"));
}

Tensor splitGelu(Call& c) {
  const Tensors halves = chunk(add(c[0], c[1]), 2, -1);
  requireCount("the halves of the last dim", halves.size(), 2);
  return mul(halves[0], gelu(halves[1], false));
}

/// The norm of a sum, which is its fourth output.
Tensor skipNorm(Call& c, bool isCentered) {
  const Tensor& bias = c.optional(isCentered ? 4 : 3);
  const Tensor x = add(bias ? add(c[0], bias) : c[0], c[1]);
  const double epsilon = c.number("epsilon", 1e-12);
  if (c.wants(1) || c.wants(2)) {
    const Tensor average = mean(isCentered ? x : mul(x, 0), Dims{-1}, true);
    c.setOutput(1, average);
    c.setOutput(2, rsqrt(add(mean(square(sub(x, average)), Dims{-1}, true), epsilon)));
  }
  c.setOutput(3, x);
  return isCentered ? layerNorm(x, c[2], c.optional(3), epsilon) : rmsNorm(x, c[2], epsilon);
}

Tensor embedNorm(Call& c) {
  const Tensor& ids = c[0];
  requireRank(ids, 2, 2, "input_ids");
  Tensor x = add(embedding(ids, c[2]), embedding(c.optional(8) ? c[8] : iota(ids.shape()[1]), c[3]));
  if (c.optional(1)) x = add(x, embedding(c[1], c[4]));
  const Tensor lengths =
      c.optional(7) ? sum(eq(c[7], 1), Dims{1}, false) : zeros({ids.shape()[0]}, DType::Int32);
  return c.outputs({layerNorm(x, c[5], c[6], c.number("epsilon", 1e-12)), cast(lengths, DType::Int32), x});
}

void checkOneOutput(const Node& node) {
  if (node.output(1) != nullptr && !node.output(1)->consumers.empty())
    fail(Fault::Format, "the output inv_std_var is not supported");
}

SMOLDER_OPERATORS(kMicrosoftFusions) = {
    {.name = "com.microsoft.Gelu", .body = "Gelu(a)"},
    {.name = "com.microsoft.BiasGelu", .body = "Gelu(Add(a, b))"},
    {.name = "com.microsoft.FastGelu", .body = "Gelu{approximate=1}(Add(a, b))"},
    {"com.microsoft.QuickGelu",
     [](Call& c) {
       const double alpha = c.number("alpha", 1.702);
       return alpha == 1 ? silu(c[0]) : mul(c[0], sigmoid(mul(c[0], alpha)));
     },
     "alpha", kElementwise},
    {"com.microsoft.BiasSplitGelu", splitGelu, "", kSameRank},
    {.name = "com.microsoft.BiasAdd", .body = "Add(Add(a, b), c)"},

    {"com.microsoft.FusedMatMul", fusedMatMul, "alpha transA transB transBatchA transBatchB", kKeepsDType},
    {.name = "com.microsoft.FusedConv",
     .attributes = ACTIVATIONS "activation_params group " SMOLDER_WINDOW_ATTRIBUTES,
     .body = "Activate@(Add(Conv@(a, b, c), d))"},
    {.name = "com.microsoft.FusedGemm",
     .attributes = ACTIVATIONS ACTIVATION_PARAMETERS " alpha beta transA transB",
     .body = "Activate@(Gemm@(a, b, c))"},
    {"Activate", activate, ACTIVATIONS ACTIVATION_PARAMETERS, kElementwise, kNewestVersion},

    // ONNX Runtime puts this one in the default domain.
    {.name = "SimplifiedLayerNormalization",
     .attributes = "axis epsilon stash_type",
     .check = checkOneOutput,
     .body = "RMSNormalization@(a, b)"},
    {"com.microsoft.SkipLayerNormalization", [](Call& c) { return skipNorm(c, true); }, "epsilon",
     kSameShape},
    {"com.microsoft.SkipSimplifiedLayerNormalization", [](Call& c) { return skipNorm(c, false); }, "epsilon",
     kSameShape},
    {"com.microsoft.EmbedLayerNormalization", embedNorm, "epsilon mask_index_type", kTakesQuantized},
    {.name = "com.microsoft.QEmbedLayerNormalization",
     .attributes = "epsilon",
     .body =
         "com.microsoft.EmbedLayerNormalization@(a, b, DequantizeLinear(c, i, n), DequantizeLinear(d, j, o),"
         "  DequantizeLinear(e, k, p), DequantizeLinear(f, l, q), DequantizeLinear(g, m, r), h)"},
};

}  // namespace
}  // namespace smolder::onnx
