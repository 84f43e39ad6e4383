// The simplifications that need to know only an operator's traits. Each looks at one node, and gives whether
// it has taken that node out. One sweep from front to back does all that they can.
#pragma once

#include "graph/executor.h"

namespace smolder::graph {

/// Fills in the dtype and shape of a node's first output, as far as its traits tell.
void inferFromTraits(const Node& node);

/// Replaces a node whose inputs are all constants with its results.
class ConstantFolder {
 public:
  explicit ConstantFolder(Model& model);
  bool fold(Node& node);

 private:
  Model& model_;
  Executor executor_;
  /// How many more bytes the constants may grow by, in all.
  int64_t room_;
  /// By first output: the node failed, or its results were too large, so it is left to the run.
  std::vector<uint8_t> wasTried_;
};

/// Replaces a node with an earlier one that computes the same. One serves one sweep.
class NodeMerger {
 public:
  explicit NodeMerger(const Model& model) : table_(2 * model.nodes.size() + 1) {}
  bool merge(Node& node);

 private:
  std::vector<Node*> table_;
};

/// Puts the nodes of a subgraph that has no inputs in place of the node that holds it.
void inlineSubgraph(Node& node, Graph& subgraph);

}  // namespace smolder::graph
