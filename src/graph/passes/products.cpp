// Products with a matrix become Linear(x, weight, bias), and those that share an input become one.
#include <algorithm>

#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/quantized_weights.h"
#include "ops/elementwise/create.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

/// A join copies the weights, and so for a moment holds them twice.
constexpr int kMostJoinedElements = 1 << 22;

Value* linearOfGemm(Match& m) {
  const Node& gemm = m.root;
  if (m['w']->rank() != 2 || gemm.number("alpha", 1) != 1 || gemm.number("beta", 1) != 1 ||
      gemm.integer("transA", 0) != 0)
    return nullptr;
  if (gemm.integer("transB", 0) != 0) {
    const Value* stored = m['w'];
    m['w'] =
        stored->constant ? m.constant(ops::transpose(stored->constant), stored) : m.build("Transpose(w)");
    m['w']->shape = Dims{stored->size(1), stored->size(0)};
  }
  return m.build("Add(Linear(x, w), b)");
}

Value* addBias(Match& m) {
  const int columns = m['w']->size(1);
  if (!hasOneUse(m['l']) || columns == kUnknown || m['b']->shape != Dims{columns}) return nullptr;
  return m.build("Linear(x, w, b)");
}

constexpr Rule kRules[] = {
    {"MatMul(x, w)", [](Match& m) { return m['w']->rank() == 2 ? m.build("Linear(x, w)") : nullptr; }},
    {"Gemm(x, w, b?)", linearOfGemm},
    {"Add(l=Linear(x, w), b)", addBias},
};

/// A product that an elementwise node follows is better left alone: that runs as its epilogue.
bool isJoinable(const Node& node) {
  if (!node.is("Linear") || !isConstant(node.input(1)) || !isConstantOrAbsent(node.input(2))) return false;
  if (node.input(2) != nullptr && node.input(2)->shape != Dims{node.input(1)->size(1)}) return false;
  return hasOneUse(node.input(1)) && std::ranges::none_of(node.output()->consumers, [](const Node* user) {
           return user->hasTrait(kElementwise);
         });
}

/// `isAhead` marks, by their results, the nodes that come after the root: only those can move up to it.
Value* join(Match& m, std::vector<uint8_t>& isAhead) {
  isAhead[m.root.output()->id] = 0;
  if (!isJoinable(m.root)) return nullptr;
  const Tensor& first = m['w']->constant;
  std::vector<Node*> members{&m.root};
  int size = first.size();
  for (Node* other : m['x']->consumers) {
    if (!isJoinable(*other) || other->graph != m.root.graph || other->input(0) != m['x'] ||
        other->input(3) != m['g'])
      continue;
    const size_t id = other->output()->id;
    if (id >= isAhead.size() || isAhead[id] == 0) continue;
    const Tensor& weight = other->input(1)->constant;
    if (weight.size() > kMostJoinedElements - size) continue;
    if (!canJoinColumns(first, weight)) continue;
    members.push_back(other);
    size += weight.size();
  }
  if (members.size() < 2) return nullptr;

  Tensors weights;
  Tensors biases;
  std::vector<double> sizes;
  bool hasBias = false;
  for (const Node* member : members) {
    weights.push_back(member->input(1)->constant);
    const int columns = weights.back().shape()[1];
    const Value* bias = member->input(2);
    hasBias = hasBias || bias != nullptr;
    biases.push_back(bias != nullptr ? bias->constant : ops::zeros({columns}, DType::Float32));
    sizes.push_back(columns);
  }
  m['w'] = m.constant(joinColumns(weights), m['w']);
  m['b'] = hasBias ? m.constant(ops::cat(biases, 0)) : nullptr;
  m['s'] = m.constant(tensorOf(sizes, DType::Int64));
  Node& split = m.buildNode("Split{axis=-1}(Linear(x, w, b, g), s)");
  for (size_t i = 1; i < members.size(); ++i) replace(members[i]->output(), split.addOutput());
  return split.output();
}

}  // namespace

bool fuseLinear(Model& model) { return applyRules(model, kRules); }

bool joinProducts(Model& model) {
  std::vector<uint8_t> isAhead(model.values.size(), 1);
  return applyRule(model, "Linear(x, w, b?, g?)", [&](Match& m) { return join(m, isAhead); });
}

}  // namespace smolder::graph
