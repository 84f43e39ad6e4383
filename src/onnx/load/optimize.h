#pragma once

#include "onnx/registry.h"

namespace smolder::onnx {

/// Is asked whether a pass should run, and told, with `hasFired`, each time that one changes the model.
using PassFilter = bool (*)(const char* name, bool hasFired);

/// Checks each node, then simplifies the model and runs the passes. `current` follows the node that an error
/// is about.
void optimize(Model& model, PassFilter filter, const Node*& current);

}  // namespace smolder::onnx
