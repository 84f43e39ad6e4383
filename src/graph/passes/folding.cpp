// Batch norms, scales, shifts and padding move into the convolution or product beside them.
#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

/// A Conv, ConvTranspose or Linear whose result nothing else uses. If it is none, `channels` is 0.
struct Layer {
  explicit Layer(Value* result) : node(result->producer) {
    if (node == nullptr || !hasOneUse(result) || !isConstantOrAbsent(node->input(2))) return;
    weight = node->input(1);
    bias = node->input(2);
    if (weight == nullptr || weight->rank() < 2 || node->input(3) != nullptr) return;
    const bool isLinear = node->is("Linear");
    if (!isLinear && !node->is("Conv") && !(node->is("ConvTranspose") && node->integer("group", 1) == 1))
      return;
    weightDim = node->is("Conv") ? 0 : 1;
    spatialDims = weight->rank() - 2;
    rank = isLinear ? std::max(result->rank(), 1) : weight->rank();
    if (bias == nullptr || bias->shape == Dims{weight->size(weightDim)})
      channels = std::max(weight->size(weightDim), 0);
  }

  /// A constant as one value for each channel. It is missing if broadcasting would do anything else with it.
  Tensor perChannel(const Value* value) const {
    if (channels == 0 || !isConstant(value) || value->rank() > rank || !isFloat(value->constant.dtype()))
      return {};
    const int size = value->constant.size();
    if (size != 1 && (size != channels || value->size(-1 - spatialDims) != channels)) return {};
    return ops::expand(ops::reshape(widen(value), {size}), {channels});
  }

  static Tensor widen(const Value* value) {
    return ops::cast(value->constant, widened(value->constant.dtype()));
  }

  /// Makes the layer give `result * scale + shift`, and gives its result. Either may be missing.
  Value* absorb(Match& m, const Tensor& scale, const Tensor& shift) const {
    Tensor addend = bias != nullptr ? widen(bias) : Tensor();
    if (scale) {
      // An infinite scale would turn a weight of 0 into NaN, and a shared weight would be stored twice.
      if (!weight->constant || !isFloat(weight->constant.dtype()) || !hasOneUse(weight)) return nullptr;
      if (ops::all(ops::isFinite(scale), {}, false).item() == 0) return nullptr;
      const Tensor factors = ops::reshape(scale, Dims::filled(weight->rank(), 1).with(weightDim, channels));
      node->setInput(1, m.constant(ops::mul(weight->constant, factors), weight));
      if (addend) addend = ops::mul(addend, scale);
    }
    if (shift) addend = addend ? ops::add(addend, shift) : ops::contiguous(shift);
    if (addend) node->setInput(2, m.constant(addend));
    return node->output();
  }

  Node* node;
  Value* weight = nullptr;
  Value* bias = nullptr;
  int channels = 0;
  int weightDim = 0;
  int spatialDims = 0;
  /// The least that the result can have.
  int rank = 0;
};

Value* foldBatchNorm(Match& m) {
  const Layer layer(m['x']);
  const Node& norm = m.root;
  if (layer.channels == 0 || layer.rank != layer.spatialDims + 2) return nullptr;
  if (norm.outputs.size() != 1 || norm.integer("training_mode", 0) != 0) return nullptr;
  for (int i = 1; i < 5; ++i)
    if (!isConstant(norm.input(i)) || norm.input(i)->shape != Dims{layer.channels}) return nullptr;
  const Tensor deviation = ops::sqrt(ops::add(Layer::widen(m['v']), norm.number("epsilon", 1e-5)));
  const Tensor scale = ops::div(m['s']->constant, deviation);
  return layer.absorb(m, scale, ops::sub(m['b']->constant, ops::mul(m['m']->constant, scale)));
}

Value* foldArithmetic(Match& m) {
  if (m.root.is("BatchNormalization")) return foldBatchNorm(m);
  const Layer layer(m['x']);
  const Tensor values = layer.perChannel(m['c']);
  if (!values) return nullptr;
  if (m.root.is("Add")) return layer.absorb(m, {}, values);
  if (m.root.is("Sub")) return layer.absorb(m, {}, ops::neg(values));
  // One factor for all costs a product's epilogue next to nothing, and a copy of the weight would slow
  // loading.
  if (layer.node->is("Linear") && m['c']->constant.size() == 1) return nullptr;
  return layer.absorb(m, m.root.is("Mul") ? values : ops::reciprocal(values), {});
}

Value* foldPad(Match& m) {
  Node& conv = m.root;
  const Node& pad = m.node('p');
  const bool isZero = m['v'] != nullptr ? scalarOf(m['v']) == 0 : pad.number("value", 0) == 0;
  if (!isZero || pad.integer("mode", 0) != 0 || conv.integer("auto_pad", 0) != 0) return nullptr;
  const size_t rank = m['w']->rank();
  if (rank > kMaxRank || !isConstantOrAbsent(m['a'])) return nullptr;
  const Numbers listed = pad.numbers("pads");
  const std::vector<double> amounts =
      m['a'] != nullptr ? numbersOf(m['a']->constant) : std::vector<double>(listed.begin(), listed.end());
  const Numbers own = conv.numbers("pads");
  if (rank < 3 || amounts.size() != 2 * rank || (!own.empty() && own.size() != 2 * rank - 4)) return nullptr;
  std::vector<double> pads;
  for (size_t i = 0; i < amounts.size(); ++i) {
    const bool isSpatial = i % rank >= 2;
    if (isSpatial ? amounts[i] < 0 : amounts[i] != 0) return nullptr;
    if (isSpatial) pads.push_back(amounts[i] + (own.empty() ? 0 : own[pads.size()]));
  }
  return m.buildNode("Conv@(x, w, b)").set("pads", pads).output();
}

}  // namespace

bool foldChannelwise(Model& model) {
  return applyRule(model, "Mul(x, c) | Add(x, c) | Sub(x, c) | Div(x, c) | BatchNormalization(x, s, b, m, v)",
                   &foldArithmetic);
}

bool foldPadding(Model& model) { return applyRule(model, "Conv(p=Pad(x, a?, v?), w, b?)", &foldPad); }

}  // namespace smolder::graph
