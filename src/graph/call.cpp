#include <utility>

#include "graph/executor.h"
#include "ops/quant/quantize.h"

namespace smolder::graph {

Datum::Datum(Tensors items) : sequence(Ref<Sequence>::adopt(new Sequence())) {
  sequence->items = std::move(items);
}

const Datum& Call::datum(int index) const {
  const int id = slotAt(step_.inputs, index);
  return id != kNoSlot ? executor_.slots_[id].datum : executor_.nothing_;
}

const Tensor& Call::optional(int index) const {
  const Datum& given = datum(index);
  if (given.sequence) fail(Fault::DType, "input {} must be a tensor, but is a sequence", index);
  if (!given.tensor || !isQuantized(given.tensor.dtype()) || node.hasTrait(kTakesQuantized))
    return given.tensor;
  if (dequantized_.empty()) dequantized_ = Tensors(node.inputs.size());
  if (!dequantized_[index]) dequantized_[index] = ops::dequantize(given.tensor);
  return dequantized_[index];
}

const Tensor& Call::operator[](int index) const {
  const Tensor& tensor = optional(index);
  if (!tensor) fail(Fault::Format, "input {} is missing", index);
  return tensor;
}

Tensors Call::inputs(int first) const {
  Tensors tensors;
  for (int i = first; i < inputCount(); ++i) tensors.push_back((*this)[i]);
  return tensors;
}

const Tensors& Call::sequence(int index) const {
  const Datum& given = datum(index);
  if (!given.sequence) fail(Fault::DType, "input {} must be a sequence", index);
  return given.sequence->items;
}

Datum Call::take(int index) {
  if (index < 32 && (step_.takeable >> index & 1) != 0) {
    Slot& slot = executor_.slots_[step_.inputs[index]];
    if (!slot.isKept) return std::move(slot.datum);
  }
  return datum(index);
}

bool Call::isConstant(int index) const {
  return node.input(index) != nullptr && node.inputs[index]->constant;
}

double Call::scalar(int index) const {
  const Tensor& tensor = (*this)[index];
  if (tensor.size() != 1)
    fail(Fault::Shape, "input {} must have one element, but has shape {}", index, tensor.shape());
  return tensor.item();
}

double Call::scalar(int index, double fallback) const { return optional(index) ? scalar(index) : fallback; }

std::optional<Dims> Call::dims(Key key, int index) const {
  if (optional(index)) return dimsOf(optional(index));
  if (has(key)) return dims(key);
  return std::nullopt;
}

std::vector<double> Call::numbers(Key key, int index) const {
  if (optional(index)) return numbersOf(optional(index));
  const Numbers listed = numbers(key);
  return {listed.begin(), listed.end()};
}

bool Call::wants(int index) const { return slotAt(step_.outputs, index) != kNoSlot; }

void Call::setOutput(int index, Datum datum) {
  if (wants(index)) executor_.slots_[step_.outputs[index]].datum = std::move(datum);
}

Tensor Call::outputs(Tensors tensors) {
  for (size_t i = 1; i < tensors.size(); ++i) setOutput(static_cast<int>(i), std::move(tensors[i]));
  return tensors.empty() ? Tensor() : std::move(tensors[0]);
}

std::array<double, 2> Call::nextStream() {
  std::array<double, 2>& stream = *executor_.stream_;
  return {stream[0], stream[1]++};
}

Data Call::run(const Graph& subgraph, Data arguments) {
  Data results = executor_.runGraph(subgraph, std::move(arguments));
  executor_.current_ = &node;
  if (executor_.observer_ != nullptr) executor_.observer_(node, true);
  return results;
}

Ref<Counted>& Call::keptState() { return step_.state; }

}  // namespace smolder::graph
