// A classifier reads only its first token, and a language model often only its last. The nodes before that
// which treat each token alone need then compute no other.
#include <algorithm>

#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

constexpr int kMostNodes = 64;

/// Whether a node's result at each place in the leading dims comes from its inputs at the same place.
bool isRowwise(const Node& node) {
  if (node.outputs.size() != 1 || node.hasTrait(kRandom)) return false;
  if (node.hasTrait(kElementwise))
    return std::ranges::all_of(node.inputs,
                               [](const Value* input) { return input == nullptr || input->shape; });
  const bool isNorm = node.is("LayerNormalization") || node.is("RMSNormalization");
  const bool isOverLast =
      isNorm ? node.integer("axis", -1) == -1 : node.is("Normalize") && node.dims("axes") == Dims{-1};
  const auto isVector = [&](int input) {
    return node.input(input) == nullptr || node.input(input)->rank() == 1;
  };
  return node.input(0) != nullptr && node.input(0)->shape && isVector(2) &&
         (node.is("Linear") || (isOverLast && isVector(1)));
}

Value* keepOneRow(Match& m) {
  const std::optional<double> index = scalarOf(m['i']);
  const int rank = m['x']->rank();
  const int given = m.root.integer("axis", 0);
  // Counted from the end, as broadcasting does.
  const int axis = given < 0 ? given : given - rank;
  if ((index != 0 && index != -1) || axis > -2 || axis < -rank || m['x']->size(axis) == 1) return nullptr;

  std::vector<Node*> group{&m.root};
  const auto isInGroup = [&](const Node* node) { return std::ranges::find(group, node) != group.end(); };
  bool hasProduct = false;
  Node* node = m.root.previous;
  for (int count = 0; node != nullptr && count < kMostNodes; ++count, node = node->previous) {
    if (!isRowwise(*node) || node->output() == nullptr ||
        !std::ranges::all_of(node->output()->consumers, isInGroup))
      continue;
    const auto takesAsRows = [node](const Node* user) {
      return user->hasTrait(kElementwise) ||
             std::count(user->inputs.begin() + 1, user->inputs.end(), node->output()) == 0;
    };
    if (!std::ranges::all_of(node->output()->consumers, takesAsRows)) continue;
    group.push_back(node);
    hasProduct = hasProduct || node->is("Linear");
  }
  if (!hasProduct) return nullptr;

  for (Node* member : group) {
    if (member == &m.root) continue;
    for (int i = 0; i < (member->hasTrait(kElementwise) ? static_cast<int>(member->inputs.size()) : 1); ++i) {
      Match place(*member);
      const Value* input = place['x'] = member->input(i);
      if (input == nullptr || input->rank() < -axis || input->size(axis) == 1 || isInGroup(input->producer))
        continue;
      place['s'] = m.constant(tensorOf(Dims{index == 0 ? 0 : -1}));
      place['e'] = m.constant(tensorOf(Dims{index == 0 ? 1 : INT32_MAX}));
      place['a'] = m.constant(tensorOf(Dims{axis}));
      member->setInput(i, place.build("Slice(x, s, e, a)"));
    }
  }
  for (const Node* member : group) {
    std::optional<Dims>& shape = member->output()->shape;
    if (member != &m.root && shape && shape->size() >= -axis) (*shape)[shape->size() + axis] = kUnknown;
  }
  return m.root.output();
}

}  // namespace

bool computeOneRow(Model& model) { return applyRule(model, "Gather(x, i)", &keepOneRow); }

}  // namespace smolder::graph
