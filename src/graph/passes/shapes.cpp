// Exporters work out every reshape's sizes anew from the tensor before it, in thousands of nodes. This pass
// makes constants of what it can, and works out the rest once.
#include <algorithm>

#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/shape_rules.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

/// How far back to look for a value with the same elements. It keeps the pass linear.
constexpr size_t kMostRecalled = 512;

bool isWithin(const Graph* graph, const Graph* outer) {
  while (graph != outer && graph->owner != nullptr) graph = graph->owner->graph;
  return graph == outer;
}

class Simplifier {
 public:
  explicit Simplifier(Model& model) : model_(model) {}

  bool visit(Node& node) {
    shapes_.infer(node);
    Value* output = node.output();
    if (output == nullptr || output->consumers.empty()) return false;
    const Facts& facts = shapes_[output];
    Value* same = facts.hasElements ? sameElements(output, facts) : nullptr;
    if (same == nullptr && changesNothing(node, facts)) same = node.input(0);
    if (same != nullptr) {
      replace(output, same);
      return true;
    }
    return node.is("Reshape") ? makeTargetConstant(node, facts) : node.is("Shape") && readEarlier(node);
  }

 private:
  /// A constant or an earlier value that is equal to `value`, or null.
  Value* sameElements(Value* value, const Facts& facts) {
    std::vector<double> numbers;
    Size key = facts.rank() + 2 * static_cast<int>(facts.dtype);
    for (const Size element : facts.elements) {
      if (const std::optional<int> number = element.known()) numbers.push_back(*number);
      key = Size::unknown(key, element);
    }
    if (numbers.size() == facts.elements.size())
      return model_.addConstant(ops::reshape(tensorOf(numbers, facts.dtype), *value->shape));
    for (size_t i = keys_.size() - std::min(keys_.size(), kMostRecalled); i < keys_.size(); ++i) {
      const Node& earlier = *recalled_[i]->producer;
      if (keys_[i] == key && !earlier.isErased && isWithin(value->producer->graph, earlier.graph))
        return recalled_[i];
    }
    keys_.push_back(key);
    recalled_.push_back(value);
    return nullptr;
  }

  bool hasShape(const Value* value, const Facts& facts) {
    return facts.hasShape && shapes_[value].hasShape && shapes_[value].shape == facts.shape;
  }

  bool changesNothing(const Node& node, const Facts& facts) {
    if (node.is("Slice")) return takesAll(node, shapes_);
    return (node.is("Reshape") || node.is("Expand") || node.is("Tile")) && hasShape(node.input(0), facts);
  }

  /// A size that stays in its place becomes 0, and a lone other one -1.
  bool makeTargetConstant(Node& node, const Facts& facts) {
    const Facts& target = shapes_[node.input(1)];
    if (!target.hasElements || target.origin == Origin::Data || node.input(1)->constant) return false;
    const Facts& x = shapes_[node.input(0)];
    Dims sizes;
    for (int dim = 0; dim < facts.rank(); ++dim) {
      const bool stays = dim < x.rank() && x.shape[dim] == facts.shape[dim];
      const int size = facts.shape[dim].known().value_or(stays ? 0 : -1);
      if (facts.shape[dim] == 0 || (size == -1 && sizes.contains(-1))) return false;
      sizes.push(size);
    }
    // Beside a size that turns out to be 0, -1 would have no meaning.
    for (int dim = 0; dim < sizes.size(); ++dim)
      if (sizes[dim] == -1 && sizes.contains(0) && target.elements[dim] != -1) return false;
    if (node.has("allowzero")) node.set("allowzero", 0);
    node.setInput(1, model_.addConstant(tensorOf(sizes)));
    return true;
  }

  /// Reads a shape from the first of a few values that have it, which leaves the later ones to be fused.
  bool readEarlier(Node& node) {
    constexpr int kMostSteps = 16;
    Value* source = node.input(0);
    const Facts& facts = shapes_[source];
    for (int step = 0; step < kMostSteps && source != nullptr && source->producer != nullptr; ++step) {
      const Values& inputs = source->producer->inputs;
      const auto found =
          std::ranges::find_if(inputs, [&](const Value* input) { return hasShape(input, facts); });
      if (found == inputs.end()) break;
      source = *found;
    }
    if (source == node.input(0)) return false;
    node.setInput(0, source);
    return true;
  }

  Model& model_;
  SymbolicShapes shapes_;
  Sizes keys_;
  Values recalled_;
};

}  // namespace

bool simplifyShapes(Model& model) {
  Simplifier simplifier(model);
  bool hasFired = false;
  forEachNode(model.main(), [&](Node& node) { hasFired |= simplifier.visit(node); });
  return hasFired;
}

}  // namespace smolder::graph
