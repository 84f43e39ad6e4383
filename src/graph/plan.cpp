// What the executor works out once: when each value dies, and which nodes need not run again.
#include <algorithm>

#include "graph/executor.h"

namespace smolder::graph {
namespace {

struct Lifetime {
  /// The graph that defines the value. A constant has none.
  const Graph* home = nullptr;
  /// The last step of that graph to read it, and how often that step does.
  Step* lastUser = nullptr;
  int lastUseCount = 0;
  bool followsShapes = false;
};

class Planner {
 public:
  Planner(const Model& model, std::vector<std::vector<Step>>& steps, std::vector<int>& slotIds)
      : steps_(steps), slotIds_(slotIds), lifetimes_(model.values.size()), open_(model.graphs.size()) {}

  void plan(const Graph& graph) {
    std::vector<Step>& steps = steps_[graph.id];
    size_t count = 0;
    for (const Node* node = graph.first; node != nullptr; node = node->next) ++count;
    steps = std::vector<Step>(count);
    for (const Value* input : graph.inputs) lifetimes_[input->id].home = &graph;
    const Node* node = graph.first;
    for (Step& step : steps) {
      step.node = node;
      open_[graph.id] = &step;
      visit(step);
      node = node->next;
    }
    for (Step& step : steps) findLastUses(step);
  }

 private:
  void visit(Step& step) {
    const Node& node = *step.node;
    bool followsShapes = node.next != nullptr && !node.hasTrait(kRandom);
    for (const Value* input : node.inputs) {
      if (input == nullptr || input->constant) continue;
      use(input->id);
      followsShapes = followsShapes && (lifetimes_[input->id].followsShapes ||
                                        (node.hasTrait(kReadsOnlyShape) && input == node.inputs[0]));
    }
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph == nullptr) continue;
      plan(*attribute.graph);
      followsShapes = false;
    }
    step.isRemembered = followsShapes;
    step.readsOnlyShape = node.hasTrait(kReadsOnlyShape) && node.input(0) != nullptr;
    for (const Value* output : node.outputs)
      if (output != nullptr) lifetimes_[output->id] = {.home = node.graph, .followsShapes = followsShapes};
  }

  /// A use inside a subgraph counts for the node that holds the subgraph.
  void use(int id) {
    Lifetime& lifetime = lifetimes_[id];
    if (lifetime.home == nullptr) fail(Fault::Format, "a value is used before it is defined");
    Step* user = open_[lifetime.home->id];
    if (lifetime.lastUser != user) {
      user->uses.push_back(id);
      lifetime.lastUser = user;
      lifetime.lastUseCount = 0;
    }
    ++lifetime.lastUseCount;
  }

  void findLastUses(Step& step) const {
    listSlots(step, slotIds_);
    const size_t first = slotIds_.size();
    for (const int id : step.uses)
      if (lifetimes_[id].lastUser == &step) slotIds_.push_back(id);
    step.lastUses = SlotIds(slotIds_).subspan(first);
    for (int i = 0; i < 32; ++i) {
      const Value* input = step.node->input(i);
      if (input != nullptr && lifetimes_[input->id].lastUser == &step &&
          lifetimes_[input->id].lastUseCount == 1)
        step.takeable |= 1U << i;
    }
  }

  std::vector<std::vector<Step>>& steps_;
  std::vector<int>& slotIds_;
  std::vector<Lifetime> lifetimes_;
  /// By graph, the step that is being visited.
  std::vector<Step*> open_;
};

}  // namespace

void listSlots(Step& step, std::vector<int>& ids) {
  const auto listed = [&](const Values& values) {
    for (const Value* value : values)
      ids.push_back(value != nullptr && !value->consumers.empty() ? value->id : kNoSlot);
    return SlotIds(ids).last(values.size());
  };
  step.inputs = listed(step.node->inputs);
  step.outputs = listed(step.node->outputs);
}

void Executor::plan() {
  slots_ = std::vector<Slot>(model_.values.size());
  for (const auto& value : model_.values)
    if (value->constant) slots_[value->id] = {value->constant, true};
  steps_ = std::vector<std::vector<Step>>(model_.graphs.size());
  size_t idCount = model_.values.size();
  for (const auto& node : model_.nodes) idCount += node->inputs.size() + node->outputs.size();
  slotIds_.clear();
  slotIds_.reserve(idCount);
  Planner(model_, steps_, slotIds_).plan(model_.main());
}

void Executor::choose(Numbers outputs) {
  if (!isNeeded_.empty() && std::ranges::equal(outputs, chosen_)) return;
  std::vector<double> chosen(outputs.begin(), outputs.end());
  isNeeded_ = std::vector<uint8_t>(slots_.size());
  chosen_.swap(chosen);
  for (const double output : outputs) isNeeded_[model_.main().end->input(static_cast<int>(output))->id] = 1;
  std::vector<Step>& steps = steps_[0];
  for (size_t i = steps.size() - 1; i-- > 0;) {
    Step& step = steps[i];
    step.isSkipped = std::ranges::none_of(step.node->outputs, [this](const Value* output) {
      return output != nullptr && isNeeded_[output->id] != 0;
    });
    if (step.isSkipped) continue;
    for (const int id : step.uses) isNeeded_[id] = 1;
  }
}

}  // namespace smolder::graph
