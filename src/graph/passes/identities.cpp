// Nodes that do nothing, alone or in pairs.
#include <cmath>

#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

Value* mergeTransposes(Match& m) {
  const Dims inner = permutationOf(m.node('t'));
  const Dims outer = permutationOf(m.root);
  if (inner.empty() || inner.size() != outer.size()) return nullptr;
  const Dims order = inner.pick(outer);
  return order == Dims::upTo(order.size()) ? m['x'] : m.buildNode("Transpose(x)").set("perm", order).output();
}

constexpr Rule kRules[] = {
    {"Mul(x, 1) | Div(x, 1) | Add(x, 0) | Sub(x, 0)", "x"},
    {"Max(c, x)", [](Match& m) { return scalarOf(m['c'], m.root) == -INFINITY ? m['x'] : nullptr; }},
    {"Transpose(t=Transpose(x))", mergeTransposes},
};

}  // namespace

bool removeIdentities(Model& model) { return applyRules(model, kRules); }

}  // namespace smolder::graph
