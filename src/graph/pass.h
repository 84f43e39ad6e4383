#pragma once

#include "graph/graph.h"

namespace smolder::graph {

/// A rewrite that leaves a model's results as they were.
struct Pass {
  const char* name;
  /// Gives whether it changed anything.
  bool (*run)(Model& model);
};

}  // namespace smolder::graph
