#include "graph/passes/queries.h"

#include "graph/call.h"

namespace smolder::graph {

Node* producerOf(const Value* value, Key kind) {
  return value != nullptr && value->producer != nullptr && value->producer->is(kind) ? value->producer
                                                                                     : nullptr;
}

bool isConstant(const Value* value) { return value != nullptr && value->constant; }
bool isConstantOrAbsent(const Value* value) { return value == nullptr || value->constant; }
bool hasOneUse(const Value* value) { return value != nullptr && value->consumers.size() == 1; }

std::optional<double> scalarOf(const Value* value) {
  if (!isConstant(value) || value->constant.size() != 1 || isQuantized(value->constant.dtype()))
    return std::nullopt;
  return value->constant.item();
}

std::optional<double> scalarOf(const Value* value, const Node& user) {
  if (!isConstant(value)) return std::nullopt;
  for (const Value* other : user.inputs)
    if (value->rank() == 0 || (other != nullptr && other != value && other->rank() >= value->rank()))
      return scalarOf(value);
  return std::nullopt;
}

std::optional<Dims> listOf(const Node& node, Key key, int input) {
  const Value* value = node.input(input);
  if (value == nullptr && node.numbers(key).size() <= kMaxRank) return node.dims(key);
  if (isConstant(value) && value->constant.size() <= kMaxRank) return dimsOf(value->constant);
  return std::nullopt;
}

bool isOneNumber(const Value* value) {
  return value == nullptr || scalarOf(value) || value->rank() == 0 ||
         (producerOf(value, "DynamicQuantizeLinear") != nullptr && value->producer->output() != value);
}

bool onlyMoves(const Node* node) {
  return node != nullptr && (node->is("Reshape") || node->is("Flatten") || node->is("Transpose") ||
                             node->is("Squeeze") || node->is("Unsqueeze") || node->is("MaxPool"));
}

bool isReduction(const Node& node) { return std::string_view(node.op->name).starts_with("Reduce"); }

std::optional<Dims> keptAxesOf(const Node& reduction) {
  std::optional<Dims> axes = listOf(reduction, "axes", 1);
  if (!axes || axes->empty() || reduction.integer("keepdims", 1) == 0) return std::nullopt;
  for (int& axis : *axes)
    if (axis >= 0 && axis < reduction.input(0)->rank()) axis -= reduction.input(0)->rank();
  return axes;
}

Dims permutationOf(const Node& transpose) {
  Dims order = listOf(transpose, "perm", 1).value_or(Dims());
  if (!transpose.has("perm") && transpose.input(0) != nullptr) {
    for (int dim = transpose.input(0)->rank() - 1; dim >= 0; --dim) order.push(dim);
  }
  for (int dim = 0; dim < order.size(); ++dim)
    if (!order.contains(dim)) return {};
  return order;
}

bool isLastAxis(int axis, const Value* value) {
  return axis == -1 || (axis >= 0 && axis == value->rank() - 1);
}

}  // namespace smolder::graph
