// The spellings of quantized models come to one: float nodes, whose weights are dequantized constants, and
// whose inputs FakeQuantize rounds to a grid. A grid is the tensor [scale, lowest step, highest step].
#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/quantized_weights.h"
#include "ops/elementwise/create.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

/// An integer product and its two scales, as a float product of what the integers stand for.
Value* rescale(Match& m) {
  const bool isConv = m.node('i').is("ConvInteger");
  const Value* scale = m['t'];
  if (!isOneNumber(m['s']) || !isOneNumber(m['y']) || m['s']->rank() > 1 || !hasOneUse(m['i']))
    return nullptr;
  if (!isConstant(m['w']) || !isConstant(scale) || !isConstantOrAbsent(m['z']) || m['w']->rank() < 2)
    return nullptr;
  if (!isConv && m['w']->rank() != 2) return nullptr;
  // The scale is one number, or one for each channel of the result.
  const int size = scale->constant.size();
  const int channelDim = isConv ? 1 - m['w']->rank() : -1;
  if (scale->rank() > (isConv ? m['w']->rank() : 1) || (size != 1 && size != scale->size(channelDim)))
    return nullptr;
  if (size != 1 && size != m['w']->size(isConv ? 0 : 1)) return nullptr;
  m['u'] = scale->rank() > 1 ? m.constant(ops::reshape(scale->constant, {size})) : m['t'];
  m['p'] = m.build(isConv ? "Conv@i(DequantizeLinear(a, s, y), DequantizeLinear{axis=0}(w, u, z))"
                          : "MatMul(DequantizeLinear(a, s, y), DequantizeLinear{axis=1}(w, u, z))");
  return m['b'] != nullptr ? m.build("Add(p, Mul(Cast@c(b), Mul(s, t)))") : m['p'];
}

#define INTEGER_PRODUCT "i=MatMulInteger(a, w, y?, z?) | i=ConvInteger(a, w, y?, z?)"

constexpr Rule kRescaling[] = {
    {"Mul(c=Cast(" INTEGER_PRODUCT " | Add(" INTEGER_PRODUCT ", b)), s, t)", rescale},
};

/// A quantization and its inverse, with any nodes between that only move or pick elements.
Value* roundTrip(Match& m) {
  Value* codes = m['c'];
  std::vector<Node*> between;
  for (; onlyMoves(codes->producer) && hasOneUse(codes) && codes->producer->input(0) != nullptr;
       codes = codes->producer->input(0))
    between.push_back(codes->producer);
  Node* quantize = producerOf(codes, "QuantizeLinear");
  const std::optional<double> scale = scalarOf(m['s']);
  const auto zeroPointOf = [](const Value* value) { return value != nullptr ? scalarOf(value) : 0; };
  const std::optional<double> zeroPoint = zeroPointOf(m['z']);
  if (quantize == nullptr || !scale || !(*scale > 0) || !zeroPoint || m.root.has("output_dtype"))
    return nullptr;
  if (scalarOf(quantize->input(1)) != scale || zeroPointOf(quantize->input(2)) != zeroPoint) return nullptr;
  if (quantize->has("precision") || quantize->input(0) == nullptr || m['s']->dtype != DType::Float32)
    return nullptr;

  const CodeRange range =
      codeRangeOf(*quantize, quantize->input(2) != nullptr ? quantize->input(2)->constant : Tensor());
  const double grid[] = {*scale, range.low - *zeroPoint, range.high - *zeroPoint};
  Match place(between.empty() ? m.root : *between.back());
  place['x'] = quantize->input(0);
  place['g'] = m.constant(tensorOf(grid, DType::Float32));
  Value* rounded = place.build("FakeQuantize(x, g)");
  if (between.empty()) return rounded;
  between.back()->setInput(0, rounded);
  for (const Node* node : between) node->output()->dtype = DType::Float32;
  return m['c'];
}

/// Whatever else needs the scale, such as a bias, takes it from the grid, so that the range is found once.
Value* roundDynamically(Match& m) {
  Match place(m.node('q'));
  place['x'] = m['x'];
  place['i'] = m.constant(ops::zeros({}, DType::Int64));
  replace(m['s'], place.build("Gather(g=DynamicGrid(x), i)"));
  m['g'] = place['g'];
  return m.build("FakeQuantize(x, g)");
}

constexpr Rule kRounding[] = {
    {"DequantizeLinear(q=DynamicQuantizeLinear(x), s=DynamicQuantizeLinear#1(x) | s=Gather(DynamicGrid(x), "
     "_), "
     "z=DynamicQuantizeLinear#2(x))",
     roundDynamically},
    {"DequantizeLinear(c, s, z?)", roundTrip},
};

}  // namespace

bool fuseRescaling(Model& model) { return applyRules(model, kRescaling); }
bool fuseRounding(Model& model) { return applyRules(model, kRounding); }

}  // namespace smolder::graph
