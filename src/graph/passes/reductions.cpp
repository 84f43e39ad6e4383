// JAX has no implicit broadcasting and no mean: it sums, drops the dim, scales, puts the dim back and expands
// it. This pass turns that into the spelling that the patterns of norms and softmax know.
#include <cmath>

#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/passes/symbolic_shapes.h"

namespace smolder::graph {
namespace {

/// Puts back the dims that reductions dropped, at the reductions themselves.
class DimKeeper {
 public:
  DimKeeper(Node& view, SymbolicShapes& shapes) : view_(view), shapes_(shapes) {}

  Value* rewrite() { return canKeep(view_.input(0), 0) && hasReduction_ ? kept(view_.input(0)) : nullptr; }

 private:
  /// Whether it is a number, a reduction that would have the view's shape if it kept its dims, or arithmetic
  /// on those.
  bool canKeep(const Value* value, int depth) {
    constexpr int kMostDepth = 5;
    if (value == nullptr || value->producer == nullptr) return scalarOf(value) && value->rank() == 0;
    const Node& node = *value->producer;
    if (isReduction(node)) return restores(node);
    bool can = depth < kMostDepth && node.hasTrait(kElementwise) && node.inputs.size() <= 2;
    for (const Value* input : node.inputs) can = can && canKeep(input, depth + 1);
    return can;
  }

  bool restores(const Node& reduction) {
    const std::optional<Dims> axes = listOf(reduction, "axes", 1);
    if (!axes || axes->empty() || reduction.integer("keepdims", 1) != 0) return false;
    shapes_.inferAll(*view_.graph->model);
    Sizes shape = shapes_[reduction.input(0)].shape;
    const int rank = static_cast<int>(shape.size());
    for (const int axis : *axes) {
      if (axis < -rank || axis >= rank) return false;
      shape[(axis + rank) % rank] = 1;
    }
    hasReduction_ = true;
    // Reductions over different dims would broadcast against each other.
    return shape == shapes_[view_.output()].shape &&
           shapes_[reduction.output()].shape == shapes_[view_.input(0)].shape;
  }

  Value* kept(Value* value) {
    const Node* node = value->producer;
    if (node == nullptr) return value;
    Values inputs = node->inputs;
    if (!isReduction(*node))
      for (Value*& input : inputs) input = kept(input);
    Node& copy = insertBefore(view_, *node->op, inputs);
    copy.version = node->version;
    copy.attributes = node->attributes;
    if (isReduction(*node)) copy.set("keepdims", 1);
    shapes_.infer(copy);
    return copy.output();
  }

  Node& view_;
  SymbolicShapes& shapes_;
  bool hasReduction_ = false;
};

/// The other operand has the result's shape, so broadcasting does what the Expand did.
Value* dropExpand(Match& m, SymbolicShapes& shapes) {
  shapes.inferAll(m.model());
  const Facts& whole = shapes[m['y']];
  if (!whole.hasShape || !shapes[m['e']].hasShape || whole.shape != shapes[m['e']].shape || m['y'] == m['e'])
    return nullptr;
  m.root.setInput(m.root.input(0) == m['e'] ? 0 : 1, m['x']);
  return m.root.output();
}

Value* meanOfSum(Match& m) {
  const Node& sum = m.node('s');
  const std::optional<Dims> axes = listOf(sum, "axes", 1);
  const std::optional<double> number = scalarOf(m['c'], m.root);
  if (!axes || axes->empty() || !number || !isFloat(m['c']->constant.dtype())) return nullptr;
  double count = 1;
  for (const int axis : *axes) count *= std::max(m['x']->size(axis), 0);
  if (!(std::abs((m.root.is("Mul") ? count * *number : count / *number) - 1) < 2e-7)) return nullptr;
  m['a'] = m.constant(tensorOf(*axes));
  return m.build("ReduceMean@s(x, a)");
}

}  // namespace

bool restoreReductions(Model& model) {
  SymbolicShapes shapes;
  bool hasFired = applyRule(
      model,
      "Add(y, e=Expand(x, _)) | Sub(y, e=Expand(x, _)) | Mul(y, e=Expand(x, _)) | Div(y, e=Expand(x, _))",
      [&](Match& m) { return dropExpand(m, shapes); });
  hasFired |= applyRule(model, "Reshape(x, _) | Unsqueeze(x, _)",
                        [&](Match& m) { return DimKeeper(m.root, shapes).rewrite(); });
  return applyRule(model, "Mul(s=ReduceSum(x, _), c) | Div(s=ReduceSum(x, _), c)", &meanOfSum) || hasFired;
}

}  // namespace smolder::graph
