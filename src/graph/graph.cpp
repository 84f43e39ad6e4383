#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "runtime/allocator.h"

namespace smolder::graph {
namespace {

constexpr Operator kEnd = {"Output", nullptr};

Node& addNode(Graph& graph, const Operator& op) {
  Node& node = *graph.model->nodes.emplace_back(std::make_unique<Node>());
  node.op = &op;
  node.kind = Key(std::string_view(op.name));
  node.version = kNewestVersion;
  node.graph = &graph;
  return node;
}

bool isUnused(const Node& node) {
  return !node.isErased && node.next != nullptr && std::ranges::all_of(node.outputs, [](const Value* x) {
    return x == nullptr || x->consumers.empty();
  });
}

/// Takes one use off `value`, and lists it in `unused` if that was the last.
void dropUse(Value* value, const Node& user, Values& unused) {
  if (value == nullptr) return;
  std::vector<Node*>& consumers = value->consumers;
  // Uses mostly go oldest first or newest first, so a search from both ends keeps a long list cheap.
  size_t place = 0;
  while (consumers[place] != &user && consumers[consumers.size() - 1 - place] != &user) ++place;
  if (consumers[place] != &user) place = consumers.size() - 1 - place;
  consumers[place] = consumers.back();
  consumers.pop_back();
  if (consumers.empty()) unused.push_back(value);
}

void link(Node& place, Node& node) {
  node.graph = place.graph;
  node.previous = place.previous;
  node.next = &place;
  (place.previous != nullptr ? place.previous->next : place.graph->first) = &node;
  place.previous = &node;
}

void unlink(Node& node) {
  (node.previous != nullptr ? node.previous->next : node.graph->first) = node.next;
  node.next->previous = node.previous;
}

void erase(Node& node, Values& unused) {
  node.isErased = true;
  if (node.next != nullptr) unlink(node);
  for (Value*& input : node.inputs) dropUse(std::exchange(input, nullptr), node, unused);
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph == nullptr) continue;
    while (attribute.graph->first != attribute.graph->end) erase(*attribute.graph->first, unused);
    erase(*attribute.graph->end, unused);
  }
}

/// A worklist, since a chain of nodes can be longer than the stack is deep.
void eraseProducers(Values unused) {
  constexpr uint32_t kLargeBytes = 1 << 14;
  bool hasFreedWeight = false;
  while (!unused.empty()) {
    Value* value = unused.back();
    unused.pop_back();
    // Once the small blocks beside a weight are free too, its room joins its neighbours', and fits the next
    // one.
    if (const Tensor weight = std::exchange(value->constant, {});
        weight && weight.storage().bytes() > kLargeBytes)
      hasFreedWeight = true;
    if (value->producer != nullptr && isUnused(*value->producer)) erase(*value->producer, unused);
  }
  if (hasFreedWeight) releaseFreeLists();
}

}  // namespace

void Value::setConstant(Tensor tensor) {
  dtype = isQuantized(tensor.dtype()) ? DType::Float32 : tensor.dtype();
  shape = tensor.shape();
  constant = std::move(tensor);
}

int Value::size(int dim) const {
  if (dim < 0) dim += rank();
  return shape && dim >= 0 && dim < rank() ? (*shape)[dim] : kUnknown;
}

Value* Node::input(int index) const {
  return static_cast<size_t>(index) < inputs.size() ? inputs[index] : nullptr;
}

Value* Node::output(int index) const {
  return static_cast<size_t>(index) < outputs.size() ? outputs[index] : nullptr;
}

void Node::setInput(int index, Value* value) {
  while (inputs.size() <= static_cast<size_t>(index)) inputs.push_back(nullptr);
  if (value != nullptr) value->consumers.push_back(this);
  Values unused;
  dropUse(std::exchange(inputs[index], value), *this, unused);
  eraseProducers(std::move(unused));
}

Value* Node::addOutput() {
  Value* value = graph->model->addValue();
  value->producer = this;
  outputs.push_back(value);
  return value;
}

Value* Model::addValue() {
  Value* value = values.emplace_back(std::make_unique<Value>()).get();
  value->id = static_cast<int>(values.size()) - 1;
  return value;
}

Value* Model::addConstant(Tensor tensor) {
  Value* value = addValue();
  value->setConstant(std::move(tensor));
  return value;
}

Graph* Model::addGraph(Node* owner) {
  Graph* graph = graphs.emplace_back(std::make_unique<Graph>()).get();
  graph->model = this;
  graph->owner = owner;
  graph->id = static_cast<int>(graphs.size()) - 1;
  graph->first = graph->end = &addNode(*graph, kEnd);
  return graph;
}

Node& addNodeBefore(Node& place, const Operator& op) {
  Node& node = addNode(*place.graph, op);
  node.name = place.name;
  link(place, node);
  return node;
}

Node& insertBefore(Node& place, const Operator& op, const Values& inputs) {
  Node& node = addNodeBefore(place, op);
  for (Value* input : inputs) node.setInput(static_cast<int>(node.inputs.size()), input);
  node.addOutput();
  return node;
}

Node& insertBefore(Node& place, Key operatorName, const Values& inputs) {
  return insertBefore(place, place.graph->model->operatorNamed(operatorName), inputs);
}

void moveBefore(Node& place, Node& node) {
  unlink(node);
  link(place, node);
}

void replace(Value* old, Value* replacement) {
  if (old == replacement) return;
  if (!replacement->dtype) replacement->dtype = old->dtype;
  if (!replacement->shape) replacement->shape = old->shape;
  for (Node* user : old->consumers) {
    replacement->consumers.push_back(user);
    *std::ranges::find(user->inputs, old) = replacement;
  }
  old->consumers.clear();
  eraseProducers({old});
}

void eraseIfUnused(Node& node) {
  if (!isUnused(node)) return;
  Values unused;
  erase(node, unused);
  eraseProducers(std::move(unused));
}

void forEachNode(Graph& graph, FunctionRef<void(Node&)> visit) {
  for (Node* node = graph.first; node != graph.end; node = node->next) {
    for (size_t i = 0; i < node->attributes.size() && !node->isErased; ++i)
      if (Graph* subgraph = node->attributes[i].graph) forEachNode(*subgraph, visit);
    if (!node->isErased) visit(*node);
  }
}

}  // namespace smolder::graph
