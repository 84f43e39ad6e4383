// Activations that exporters write out in arithmetic.
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

Value* hardSwishByClip(Match& m) {
  const Node& clip = m.node('c');
  const bool isRelu6 = clip.has("min") ? clip.number("min") == 0 && clip.number("max", 0) == 6
                                       : scalarOf(clip.input(1)) == 0 && scalarOf(clip.input(2)) == 6;
  return isRelu6 ? m.build("HardSwish(x)") : nullptr;
}

Value* softmaxByParts(Match& m) {
  const std::optional<Dims> axes = keptAxesOf(m.node('s'));
  if (!axes || axes->size() != 1 || axes != keptAxesOf(m.node('t'))) return nullptr;
  return m.buildNode(m.root.is("Sub") ? "LogSoftmax(x)" : "Softmax(x)").set("axis", *axes).output();
}

/// PyTorch's exporter writes atan2 so that it is wrong where y is 0: -pi for pi, and NaN at the origin. ONNX
/// Runtime's transforms hide that with rounding noise, where ours give exact zeros. Vocoders depend on it.
Value* phaseOfSpectrum(Match& m) {
  const Node* source = m['y']->producer;
  while (source != nullptr && (onlyMoves(source) || source->is("Gather") || source->is("Slice")) &&
         source->input(0) != nullptr)
    source = source->input(0)->producer;
  return source != nullptr && (source->is("STFT") || source->is("DFT")) ? m.build("Phase(y, x)") : nullptr;
}

constexpr Rule kRules[] = {
    {"Mul(x, 0.5, Add(Erf(Div(x, 1.41421356) | Mul(x, 0.70710678)), 1)"
     "  | Sub(1, Erf(Mul(Neg(x), 0.70710678) | Mul(x, -0.70710678))))",
     "Gelu(x)"},
    {"Div(Mul(x, Add(Erf(Div(x, 1.41421356)), 1)), 2)", "Gelu(x)"},
    {"Mul(x, Add(Mul(Erf(Div(x, 1.41421356) | Mul(x, 0.70710678)), 0.5), 0.5))", "Gelu(x)"},
    {"Mul(x, 0.5, Add(1, Tanh("
     "  Mul(0.79788456, Add(x, Mul(0.044715, Pow(x, 3) | Mul(x, x, x)) | Mul(Mul(0.044715, x), x, x)))"
     "  | Mul(x, 0.79788456, Add(1, Mul(0.044715, x, x) | Mul(0.044715, Pow(x, 2)))))))",
     "Gelu{approximate=1}(x)"},
    {"Mul(x, Sigmoid(x))", "Silu(x)"},
    {"Mul(x, Tanh(Softplus(x)))", "Mish(x)"},
    {"Mul(x, h=HardSigmoid{alpha=0.16666667}(x))",
     [](Match& m) { return m.node('h').number("beta", 0.5) == 0.5 ? m.build("HardSwish(x)") : nullptr; }},
    {"Div(Mul(x, c=Clip(Add(x, 3), _, _)), 6.0) | Mul(x, Div(c=Clip(Add(x, 3), _, _), 6.0))"
     "  | Mul(x, c=Clip(Add(x, 3), _, _), 0.16666667)",
     hardSwishByClip},
    {"Where(Less(x, 0), Where(Greater(y, 0), Add(a=Atan(Div(y, x)), 3.14159265), Sub(a, 3.14159265)), a)",
     phaseOfSpectrum},
    {"Div(e=Exp(Sub(x, t=ReduceMax(x, _))), s=ReduceSum(e, _))", softmaxByParts},
    {"Sub(d=Sub(x, t=ReduceMax(x, _)), Log(s=ReduceSum(Exp(d), _)))", softmaxByParts},
};

}  // namespace

bool fuseActivations(Model& model) { return applyRules(model, kRules); }

}  // namespace smolder::graph
