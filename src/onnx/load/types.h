// What is known of dtypes at load, and the pass that keeps half-precision values out of arithmetic.
#pragma once

#include "onnx/registry.h"

namespace smolder::onnx {

/// Fills in what the node's inputs and attributes tell of its outputs.
void inferTypes(const Node& node);

/// Adds a Cast node.
Value* castBefore(Node& place, Value* value, DType dtype);

/// wasm has no half-precision arithmetic, so each op would convert its inputs and its result. This converts
/// once, where a value enters the graph. Large weights of products stay as they are, at half the memory.
bool widenHalves(Model& model);

}  // namespace smolder::onnx
