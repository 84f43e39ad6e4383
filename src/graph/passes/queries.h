// What passes ask about values and nodes. Each takes a null value, as an input that is left out.
#pragma once

#include "graph/graph.h"

namespace smolder::graph {

/// The node that made a value, if it is of this kind.
Node* producerOf(const Value* value, Key kind);

bool isConstant(const Value* value);
/// Whether it is a constant, or left out.
bool isConstantOrAbsent(const Value* value);
bool hasOneUse(const Value* value);

/// The number in a constant of one element.
std::optional<double> scalarOf(const Value* value);
/// The same, if broadcasting it adds no dim to the result of `user`.
std::optional<double> scalarOf(const Value* value, const Node& user);
/// Whether a scale or zero point is known to have one element, or is left out.
bool isOneNumber(const Value* value);

/// A short list that a node has as an attribute or as a constant input. It is empty if there is neither.
/// Nothing if it is not known at load.
std::optional<Dims> listOf(const Node& node, Key key, int input);

/// Whether each element of its result is one of its first input's.
bool onlyMoves(const Node* node);
bool isReduction(const Node& node);
/// The axes of a reduction that keeps its dims. They count from the end if the input's rank is known.
std::optional<Dims> keptAxesOf(const Node& reduction);

/// The order of a Transpose. It is empty if that is not known, or is no permutation.
Dims permutationOf(const Node& transpose);

/// Whether `axis` is known to name the last dim of a value.
bool isLastAxis(int axis, const Value* value);

}  // namespace smolder::graph
