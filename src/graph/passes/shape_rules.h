// What each kind of node does to shapes, and to the elements of values that hold shapes.
#pragma once

#include "graph/passes/symbolic_shapes.h"

namespace smolder::graph {

/// A shape of which only the rank is known.
Sizes unknownSizes(const Value& value, int rank);

/// The node may be malformed: that fails when it runs, and gives no facts, or useless ones, here.
Facts inferOutput(const Node& node, int index, SymbolicShapes& shapes);

/// Whether a Slice is known to take all of its input.
bool takesAll(const Node& slice, SymbolicShapes& shapes);

}  // namespace smolder::graph
