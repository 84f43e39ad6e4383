#include "graph/serialize.h"

#include <algorithm>

#include "graph/call.h"
#include "graph/constants.h"

namespace smolder::graph {
namespace {

constexpr int kNew = static_cast<int>(Marker::New);
constexpr int kAbsent = static_cast<int>(Marker::Absent);

class Reader {
 public:
  Reader(Model& model, const double* words, const Tensors& weights)
      : model_(model), at_(words), weights_(weights) {}

  Graph* graph(Node* owner) {
    Graph* graph = model_.addGraph(owner);
    for (int left = integer(); left > 0; --left) graph->inputs.push_back(value());
    for (int left = integer(); left > 0; --left) node(*graph);
    inputs(*graph->end);
    return graph;
  }

 private:
  int integer() { return static_cast<int>(*at_++); }
  uint32_t unsignedInteger() { return static_cast<uint32_t>(*at_++); }

  Dims dims(int count) {
    Dims dims;
    for (; count > 0; --count) dims.push(integer());
    return dims;
  }

  Tensor tensor() {
    const int place = integer();
    if (place != kNew) return place == kAbsent ? Tensor() : weights_[place];
    const auto dtype = static_cast<DType>(integer());
    const bool isWeak = integer() != 0;
    const Dims shape = dims(integer());
    Tensor tensor = isWeak ? Tensor::weak(dtype, 0) : Tensor::empty(shape, dtype);
    const int bytes = tensor.size() * itemSize(dtype);
    std::copy_n(reinterpret_cast<const char*>(at_), bytes, tensor.data<char>());
    at_ += ceilDiv(bytes, sizeof(double));
    return tensor;
  }

  Value* value() {
    const int place = integer();
    if (place != kNew) return place == kAbsent ? nullptr : model_.values[place].get();
    Value* value = model_.addValue();
    value->name = integer();
    if (const int dtype = integer(); dtype >= 0) value->dtype = static_cast<DType>(dtype);
    if (const int rank = integer(); rank >= 0) value->shape = dims(rank);
    if (Tensor constant = tensor()) value->setConstant(std::move(constant));
    return value;
  }

  void inputs(Node& node) {
    for (int i = 0, count = integer(); i < count; ++i) node.setInput(i, value());
  }

  void node(Graph& graph) {
    Node& node = addNodeBefore(*graph.end, *reinterpret_cast<const Operator*>(unsignedInteger()));
    node.version = integer();
    node.name = integer();
    inputs(node);
    for (int left = integer(); left > 0; --left) {
      node.outputs.push_back(value());
      if (node.outputs.back() != nullptr) node.outputs.back()->producer = &node;
    }
    for (int left = integer(); left > 0; --left) {
      Attribute& attribute = node.attributes.emplace_back();
      attribute.key.hash = unsignedInteger();
      for (int count = integer(); count > 0; --count) attribute.numbers.push_back(*at_++);
      for (int count = integer(); count > 0; --count) attribute.text.push_back(static_cast<char>(integer()));
      attribute.tensor = tensor();
      if (integer() != 0) attribute.graph = this->graph(&node);
    }
  }

  Model& model_;
  const double* at_;
  const Tensors& weights_;
};

class Writer {
 public:
  Writer(const Model& model, Values& weightValues)
      : places_(model.values.size()), weightValues_(weightValues) {}

  Tensors write(const Graph& main) {
    graph(main);
    Tensor description = Tensor::empty({static_cast<int>(words_.size())}, DType::Float64);
    std::ranges::copy(words_, description.data<double>());
    weights_.push_back(description);
    return std::move(weights_);
  }

 private:
  void put(double word) { words_.push_back(word); }

  void dims(const Dims& dims) {
    put(dims.size());
    for (const int size : dims) put(size);
  }

  void tensor(const Tensor& tensor, Value* holder) {
    if (!tensor) return put(kAbsent);
    const auto bytes = smallBytes(tensor);
    if (!bytes) {
      put(weights_.size());
      weights_.push_back(tensor);
      return weightValues_.push_back(holder);
    }
    put(kNew);
    put(static_cast<int>(tensor.dtype()));
    put(tensor.isWeak() ? 1 : 0);
    dims(tensor.shape());
    const size_t start = words_.size();
    while ((words_.size() - start) * sizeof(double) < bytes->size()) put(0);
    std::ranges::copy(*bytes, reinterpret_cast<char*>(words_.data() + start));
  }

  void values(const Values& values) {
    put(values.size());
    for (Value* value : values) {
      if (value == nullptr || places_[value->id] != 0) {
        put(value == nullptr ? kAbsent : places_[value->id] - 1);
        continue;
      }
      places_[value->id] = ++valueCount_;
      put(kNew);
      put(value->name);
      put(value->dtype ? static_cast<int>(*value->dtype) : -1);
      value->shape ? dims(*value->shape) : put(-1);
      tensor(value->constant, value);
    }
  }

  void graph(const Graph& graph) {
    values(graph.inputs);
    const size_t countAt = words_.size();
    put(0);
    for (const Node* node = graph.first; node != graph.end; node = node->next) {
      ++words_[countAt];
      put(reinterpret_cast<uintptr_t>(node->op));
      put(node->version);
      put(node->name);
      values(node->inputs);
      values(node->outputs);
      put(node->attributes.size());
      for (const Attribute& each : node->attributes) attribute(each);
    }
    values(graph.end->inputs);
  }

  void attribute(const Attribute& attribute) {
    put(attribute.key.hash);
    put(attribute.numbers.size());
    for (const double number : attribute.numbers) put(number);
    put(attribute.text.size());
    for (const char letter : attribute.text) put(letter);
    tensor(attribute.tensor, nullptr);
    put(attribute.graph != nullptr ? 1 : 0);
    if (attribute.graph != nullptr) graph(*attribute.graph);
  }

  std::vector<double> words_;
  Tensors weights_;
  /// By value, one more than its place in the description, once it has one.
  std::vector<int> places_;
  int valueCount_ = 0;
  Values& weightValues_;
};

}  // namespace

void deserialize(Model& model, const Tensor& description, const Tensors& weights) {
  Reader(model, description.data<double>(), weights).graph(nullptr);
}

Tensors serialize(const Model& model, Values& weightValues) {
  return Writer(model, weightValues).write(model.main());
}

}  // namespace smolder::graph
