// A model as a list of doubles and a list of weights, so that the host can own all of it as tensors.
// bindings/js/onnx/description.ts writes the same form. It holds addresses, so it is not a file format.
//
//   graph      list of values (the inputs), list of nodes, list of values (the outputs)
//   node       operator's address, version, name, list of values (inputs), the same (outputs), list of
//   attributes attribute  key, list of numbers, list of bytes (the text), tensor, 0 or 1 graphs value
//   kAbsent; or an earlier value's place; or kNew, name, dtype or -1, shape or -1, tensor tensor     kAbsent;
//   or a weight's place; or kNew, dtype, 1 if it is weak, shape, its bytes padded to a double list       a
//   count, then the items
#pragma once

#include "graph/graph.h"

namespace smolder::graph {

enum class Marker : int8_t { New = -2, Absent = -1 };

/// Fills an empty model. The description is trusted.
void deserialize(Model& model, const Tensor& description, const Tensors& weights);

/// Gives the weights, and after them the description. `weightValues` gets the value that holds each weight.
Tensors serialize(const Model& model, Values& weightValues);

}  // namespace smolder::graph
