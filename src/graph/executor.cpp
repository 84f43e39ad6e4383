#include "graph/executor.h"

#include <algorithm>
#include <utility>

#include "graph/constants.h"
#include "tensor/deferred.h"

namespace smolder::graph {
namespace {

/// Shapes, positions and small masks are worth remembering. Larger values would add up.
constexpr int kMostRememberedElements = 1 << 14;

}  // namespace

Data Executor::run(Data inputs, std::array<double, 2>& stream, Observer observer) {
  stream_ = &stream;
  observer_ = observer;
  current_ = nullptr;
  // Values are let go of at their last use, so their owners tell what can be fused away or written over.
  const Deferral deferral(Deferral::Exact);
  try {
    Data chosen;
    const Data outputs = runGraph(model_.main(), std::move(inputs));
    for (const double place : chosen_) {
      const Datum& output = chosen.emplace_back(outputs[static_cast<int>(place)]);
      if (output.tensor) output.tensor.evaluate();
      if (!output.sequence) continue;
      for (const Tensor& item : output.sequence->items) item.evaluate();
    }
    return chosen;
  } catch (...) {
    for (Slot& slot : slots_)
      if (!slot.isKept) slot.datum = {};
    throw;
  }
}

Data Executor::runGraph(const Graph& graph, Data inputs) {
  if (inputs.size() != graph.inputs.size())
    fail(Fault::Format, "a graph takes {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!graph.inputs[i]->consumers.empty()) slots_[graph.inputs[i]->id].datum = std::move(inputs[i]);
  Data outputs;
  for (Step& step : steps_[graph.id]) {
    if (step.node == graph.end) {
      for (const int id : step.inputs) outputs.push_back(slots_[id].datum);
    } else if (!step.isSkipped) {
      step.isRemembered ? runRemembered(step) : runStep(step);
    }
    for (const int id : step.lastUses)
      if (!slots_[id].isKept) slots_[id].datum = {};
  }
  return outputs;
}

void Executor::runStep(Step& step) {
  const Node& node = *step.node;
  current_ = &node;
  if (observer_ != nullptr) observer_(node, false);
  if (node.op->run == nullptr) fail(Fault::Format, "this form of the operator is not supported");
  Deferral::beginOp();
  Call call(*this, step, node);
  if (Tensor first = node.op->run(call)) call.setOutput(0, std::move(first));
}

void Executor::runRemembered(Step& step) {
  bool isStale = step.ranAt == 0;
  for (const int id : step.inputs) isStale = isStale || (id != kNoSlot && slots_[id].changedAt > step.ranAt);
  if (step.readsOnlyShape) {
    const Tensor& source = slots_[step.inputs[0]].datum.tensor;
    if (!source || source.shape() != step.shape) isStale = true;
    if (source) step.shape = source.shape();
  }
  const auto isAtHand = [this](int id) { return id == kNoSlot || slots_[id].isKept; };
  if (!isStale && std::ranges::all_of(step.outputs, isAtHand)) return;

  // One size is often the same when another has changed, and then what follows from it need not run.
  const int first = slotAt(step.outputs, 0);
  const Tensor before = first != kNoSlot && step.ranAt != 0 ? slots_[first].datum.tensor : Tensor();
  step.ranAt = 0;
  runStep(step);
  step.ranAt = ++tick_;
  for (const int id : step.outputs) {
    if (id == kNoSlot) continue;
    Slot& slot = slots_[id];
    const Tensor& tensor = slot.datum.tensor;
    slot.isKept = tensor && tensor.size() <= kMostRememberedElements;
    if (slot.isKept) tensor.evaluate();
    const bool isSame = id == first && before && tensor && isSameSmallTensor(before, tensor);
    if (isStale && !isSame) slot.changedAt = tick_;
  }
}

Data Executor::evaluate(const Node& node) {
  slots_.resize(model_.values.size());
  const auto clearInputs = [&] {
    for (const Value* input : node.inputs)
      if (input != nullptr) slots_[input->id].datum = {};
  };
  Step step = {.node = &node};
  std::vector<int> ids;
  ids.reserve(node.inputs.size() + node.outputs.size());
  listSlots(step, ids);
  for (const Value* input : node.inputs)
    if (input != nullptr) slots_[input->id].datum = input->constant;
  try {
    runStep(step);
  } catch (...) {
    clearInputs();
    throw;
  }
  clearInputs();
  Data outputs;
  for (const Value* output : node.outputs)
    outputs.push_back(output != nullptr ? std::exchange(slots_[output->id].datum, {}) : Datum());
  return outputs;
}

}  // namespace smolder::graph
