#include "graph/simplify.h"

#include <algorithm>
#include <utility>

#include "graph/constants.h"

namespace smolder::graph {
namespace {

/// Folding may make the constants larger by this much, or by an eighth. The rest is computed in each run.
constexpr int64_t kLeastRoom = 8 << 20;
/// A broadcast constant has few bytes, but what is computed from it has all its elements.
constexpr int kMostExpandedElements = 1 << 21;

bool isPure(const Node& node) {
  return !node.hasTrait(kRandom) && node.output() != nullptr &&
         std::ranges::all_of(node.attributes, [](const Attribute& each) { return each.graph == nullptr; });
}

std::optional<Dims> broadcastOf(const Values& inputs) {
  Dims shape;
  for (const Value* input : inputs) {
    if (input == nullptr) continue;
    if (!input->shape) return std::nullopt;
    while (shape.size() < input->rank()) shape.insert(0, 1);
    for (int back = 1; back <= input->rank(); ++back) {
      int& size = shape[shape.size() - back];
      const int other = input->size(-back);
      if (size == 1 || (size == kUnknown && other != 1)) size = other;
    }
  }
  return shape;
}

bool isSameValue(const Value* a, const Value* b) {
  return a == b || (a != nullptr && b != nullptr && a->constant && b->constant &&
                    isSameSmallTensor(a->constant, b->constant));
}

bool isSameAttribute(const Attribute& a, const Attribute& b) {
  return a.key == b.key && a.numbers == b.numbers && a.text == b.text &&
         (a.tensor ? b.tensor && isSameSmallTensor(a.tensor, b.tensor) : !b.tensor);
}

bool canStandFor(const Node& earlier, const Node& node) {
  return !earlier.isErased && earlier.op == node.op && earlier.version == node.version &&
         earlier.graph == node.graph && std::ranges::equal(earlier.inputs, node.inputs, isSameValue) &&
         std::ranges::equal(earlier.attributes, node.attributes, isSameAttribute) &&
         std::ranges::equal(earlier.outputs, node.outputs, [](const Value* own, const Value* other) {
           return own != nullptr || other == nullptr;
         });
}

uint32_t hashOf(const Node& node) {
  uint32_t hash = node.kind.hash;
  const auto mix = [&hash](uint32_t word) { hash = (hash ^ word) * 0x9E3779B1U + (hash >> 15); };
  for (const Value* input : node.inputs) {
    if (input == nullptr) continue;
    const auto bytes = input->constant ? smallBytes(input->constant) : std::nullopt;
    mix(bytes ? Key(*bytes).hash : input->id);
  }
  for (const Attribute& each : node.attributes)
    mix(Key({reinterpret_cast<const char*>(each.numbers.data()), each.numbers.size() * sizeof(double)}).hash);
  return hash + node.graph->id;
}

/// The bytes that `results` add, less those of the inputs that they would free.
int64_t growthOf(const Node& node, const Data& results) {
  int64_t bytes = 0;
  for (const Datum& result : results)
    if (result.tensor) bytes += result.tensor.storage().bytes();
  for (const Value* input : node.inputs) {
    if (input == nullptr) continue;
    const Storage& storage = input->constant.storage();
    const int64_t views = std::ranges::count_if(results, [&storage](const Datum& result) {
      return result.tensor && &result.tensor.storage() == &storage;
    });
    bytes -= storage.bytes() * (views > 0                                               ? views
                                : input->consumers.size() == 1 && storage.owners() == 1 ? 1
                                                                                        : 0);
  }
  return bytes;
}

}  // namespace

void inferFromTraits(const Node& node) {
  const Value* input = node.input(0);
  Value* output = node.output();
  if (input == nullptr || output == nullptr) return;
  const bool isElementwise = node.hasTrait(kElementwise);
  if (node.hasTrait(kGivesBool)) {
    output->dtype = DType::Bool;
  } else if (input->dtype &&
             (node.hasTrait(kKeepsDType) || (isElementwise && !node.hasTrait(kChangesDType)))) {
    output->dtype = input->dtype;
  }
  std::optional<Dims> shape;
  if (node.hasTrait(kKeepsShape)) {
    shape = input->shape;
  } else if (isElementwise) {
    shape = broadcastOf(node.inputs);
  } else if (node.hasTrait(kKeepsRank) && input->shape) {
    shape = Dims::filled(input->rank(), kUnknown);
  }
  if (!shape) return;
  if (output->rank() == shape->size())
    for (int dim = 0; dim < shape->size(); ++dim)
      if ((*shape)[dim] == kUnknown) (*shape)[dim] = output->size(dim);
  output->shape = shape;
}

ConstantFolder::ConstantFolder(Model& model) : model_(model), executor_(model) {
  int64_t bytes = 0;
  for (const auto& value : model.values)
    if (value->constant) bytes += value->constant.storage().bytes();
  room_ = std::max(kLeastRoom, bytes / 8);
}

bool ConstantFolder::fold(Node& node) {
  if (!isPure(node) || node.hasTrait(kNeverFolded) || node.op->run == nullptr) return false;
  int name = 0;
  for (const Value* input : node.inputs) {
    if (input == nullptr) continue;
    const Tensor& tensor = input->constant;
    if (!tensor || isQuantized(tensor.dtype())) return false;
    if (tensor.size() > kMostExpandedElements && tensor.strides().contains(0)) return false;
    if (name == 0 && tensor.size() > kMostSmallElements) name = input->name;
  }
  wasTried_.resize(model_.values.size());
  if (std::exchange(wasTried_[node.output()->id], 1) != 0) return false;

  Data results;
  try {
    results = executor_.evaluate(node);
  } catch (const Error& error) {  // The node may be in a branch that is never taken.
    if (error.fault == Fault::OutOfMemory) throw;
    return false;
  }
  const Values outputs = node.outputs;
  for (size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i] != nullptr && !outputs[i]->consumers.empty() && !results[i].tensor) return false;
  const int64_t growth = growthOf(node, results);
  if (growth > room_) return false;
  room_ -= growth;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!results[i].tensor) continue;
    Value* constant = model_.addConstant(std::move(results[i].tensor));
    constant->name = name;
    replace(outputs[i], constant);
  }
  return true;
}

bool NodeMerger::merge(Node& node) {
  if (!isPure(node)) return false;
  size_t place = hashOf(node) % table_.size();
  for (; table_[place] != nullptr; place = (place + 1) % table_.size()) {
    const Node& earlier = *table_[place];
    if (!canStandFor(earlier, node)) continue;
    for (size_t i = 0; i < node.outputs.size(); ++i)
      if (node.outputs[i] != nullptr) replace(node.outputs[i], earlier.outputs[i]);
    return true;
  }
  table_[place] = &node;
  return false;
}

void inlineSubgraph(Node& node, Graph& subgraph) {
  while (subgraph.first != subgraph.end) moveBefore(node, *subgraph.first);
  // The last replacement erases the node and its subgraphs' ends.
  for (size_t i = 0; i < node.outputs.size() && !node.isErased; ++i)
    if (node.outputs[i] != nullptr && !node.outputs[i]->consumers.empty())
      replace(node.outputs[i], subgraph.end->inputs[i]);
}

}  // namespace smolder::graph
