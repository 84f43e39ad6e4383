#include "graph/passes/symbolic_shapes.h"

#include <algorithm>
#include <utility>

#include "graph/call.h"
#include "graph/passes/shape_rules.h"

namespace smolder::graph {
namespace {

bool isTracked(DType dtype) { return dtype == DType::Int64 || dtype == DType::Int32 || dtype == DType::Bool; }

/// Adds what the value itself says: its elements if it is a constant, or else its known sizes.
void complete(Facts& facts, const Value& value) {
  if (facts.rank() > kMaxRank) facts = {};
  if (value.shape && !facts.hasShape) facts = {.hasShape = true, .shape = unknownSizes(value, value.rank())};
  for (int dim = 0; dim < value.rank() && facts.rank() == value.rank(); ++dim)
    if (value.size(dim) != kUnknown) facts.shape[dim] = value.size(dim);

  const int count = facts.rank() == 0 ? 1 : facts.rank() == 1 ? facts.shape[0].known().value_or(-1) : -1;
  if (count < 0 || count > kMaxRank) {
    facts.hasElements = false;
  } else if (facts.hasElements) {
    facts.hasElements = facts.elements.size() == static_cast<size_t>(count) && isTracked(facts.dtype);
  } else if (value.dtype && isTracked(*value.dtype)) {
    facts.hasElements = true;
    facts.dtype = *value.dtype;
    facts.elements.clear();
    const Dims numbers = value.constant ? dimsOf(value.constant) : Dims::filled(count, INT32_MAX);
    for (int i = 0; i < count; ++i) {
      const bool isKnown = Size(numbers[i]).known().has_value();
      facts.elements.push_back(isKnown ? Size(numbers[i]) : Size::unknown(value.id, kMaxRank + i));
      if (!isKnown) facts.origin = Origin::Data;
    }
  }
}

}  // namespace

const Facts& SymbolicShapes::operator[](const Value* value) {
  if (value == nullptr) return nothing_;
  while (facts_.size() <= static_cast<size_t>(value->id)) facts_.emplace_back();
  std::unique_ptr<Facts>& facts = facts_[value->id];
  if (!facts) complete(*(facts = std::make_unique<Facts>()), *value);
  return *facts;
}

void SymbolicShapes::infer(const Node& node) {
  for (int i = 0; i < static_cast<int>(node.outputs.size()); ++i) {
    Value* value = node.outputs[i];
    if (value == nullptr) continue;
    (*this)[value];
    Facts& facts = *facts_[value->id];
    facts = inferOutput(node, i, *this);
    complete(facts, *value);
    if (facts.hasElements) value->dtype = facts.dtype;
    if (!facts.hasShape) continue;
    value->shape = Dims();
    for (const Size size : facts.shape)
      value->shape->push(std::max(size.known().value_or(kUnknown), kUnknown));
  }
}

void SymbolicShapes::inferAll(Model& model) {
  if (std::exchange(hasAll_, true)) return;
  forEachNode(model.main(), [this](Node& node) { infer(node); });
}

}  // namespace smolder::graph
