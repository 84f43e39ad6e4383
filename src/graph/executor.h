// Runs a model, one node after another, and lets go of each value after its last use.
#pragma once

#include "graph/call.h"

namespace smolder::graph {

using SlotIds = std::span<const int>;
constexpr int kNoSlot = -1;

/// `kNoSlot` past the end.
inline int slotAt(SlotIds ids, int index) {
  return static_cast<size_t>(index) < ids.size() ? ids[index] : kNoSlot;
}

/// What the executor knows of one node.
struct Step {
  const Node* node = nullptr;
  /// The slots of its inputs and of its outputs, with `kNoSlot` for those left out or unused. A run reads
  /// these and not the graph, whose scattered parts would each be a cache miss once the weights have gone by.
  SlotIds inputs;
  SlotIds outputs;
  /// The values of its own graph that it reads, itself or in its subgraphs.
  std::vector<int> uses;
  /// Those of them that no later step reads.
  SlotIds lastUses;
  /// A bit for each of its first inputs that nothing reads afterwards.
  uint32_t takeable = 0;
  /// Its outputs follow from shapes and constants alone, so they last while those shapes do.
  bool isRemembered = false;
  bool readsOnlyShape = false;
  bool isSkipped = false;
  /// For such a step: the tick when it last ran, and the shape that it read, if it reads one.
  uint64_t ranAt = 0;
  Dims shape;
  Ref<Counted> state;
};

/// Adds the ids of a step's inputs and outputs to `ids`, which must have room, and points the step at them.
void listSlots(Step& step, std::vector<int>& ids);

/// Where a value is during a run.
struct Slot {
  Datum datum;
  /// It stays from run to run, as a constant or a remembered value does.
  bool isKept = false;
  /// For a remembered value, the tick when it last changed.
  uint64_t changedAt = 0;
};

/// Is told of each node as it starts, and again, with `isResumed`, as each run of its subgraphs ends.
using Observer = void (*)(const Node& node, bool isResumed);

class Executor {
 public:
  explicit Executor(const Model& model) : model_(model) {}

  /// Works out lifetimes. The model must not change afterwards.
  void plan();
  /// Makes later runs compute only the outputs at these places, and give them in this order.
  void choose(Numbers outputs);
  /// Whether the chosen outputs depend on an input.
  bool needs(int input) const { return isNeeded_[model_.main().inputs[input]->id] != 0; }
  /// `stream` is a seed and a count of draws, which random operators move on.
  Data run(Data inputs, std::array<double, 2>& stream, Observer observer);

  /// Runs one node on its constant inputs, with no plan.
  Data evaluate(const Node& node);

  /// The node that was running when the last error was thrown.
  const Node* current() const { return current_; }

 private:
  friend class Call;

  Data runGraph(const Graph& graph, Data inputs);
  void runStep(Step& step);
  void runRemembered(Step& step);

  const Model& model_;
  std::vector<Slot> slots_;
  /// Stands for an input that is left out.
  Datum nothing_;
  /// By graph. The last step of each is its end.
  std::vector<std::vector<Step>> steps_;
  /// What their lists of slots point into, in the order of the steps.
  std::vector<int> slotIds_;
  std::vector<double> chosen_;
  /// By value, for the chosen outputs.
  std::vector<uint8_t> isNeeded_;
  uint64_t tick_ = 1;
  std::array<double, 2>* stream_ = nullptr;
  Observer observer_ = nullptr;
  const Node* current_ = nullptr;
};

}  // namespace smolder::graph
