// What the host calls. It owns a model as tensors: a description (graph/serialize.h) and weights. The graph
// and its executor are only a form derived from the description, so they go when that is freed or leaves the
// heap, and are built again when they are next needed.
#pragma once

#include "graph/executor.h"
#include "onnx/load/optimize.h"

namespace smolder::onnx {

/// How a value is used, if it can be quantized: as a product's weight with a row or a column for each output,
/// or as a table to look rows up in.
enum class WeightUse : uint8_t { None, Rows, Columns, Embedding };

/// The address of the entry for a name, given as a list of bytes, or 0.
double operatorAddress(Numbers name, int version);
/// As a `DType`, or -1 if the `TensorProto.DataType` has none.
double dtypeCode(int dataType);

bool isBuilt(const Tensor& description);
void build(const Tensor& description, const Tensors& weights);

/// Optimizes a built model, which is used up. If the host has let go of the weights, each is freed as soon as
/// a pass has replaced it. Gives the new weights, the new description, and a table with a row for each of
/// those weights and then each input: its name, its `WeightUse`, and if it is in panels, its columns.
Tensors compile(const Tensor& description, PassFilter filter);

/// Whether these outputs of a built model depend on an input.
double needsInput(const Tensor& description, Numbers outputs, int input);

/// Feeds and results are flat lists. A tensor stands for itself. A missing tensor is followed by a scalar
/// count and that many tensors, for a sequence, or by -1, for an empty optional. `stream` has the
/// generator's seed, its count of draws, and the run's number.
Tensors run(const Tensor& description, const Tensors& feeds, Numbers outputs, Numbers stream,
            Observer observer);

struct RunId {
  /// How many runs of this model the host had asked for before. It gives the same again to repeat a run.
  uint32_t number = 0;
  /// Differs for a repeat too.
  uint32_t serial = 0;
};
RunId currentRun();

/// How many random tensors the generator has drawn, after the last run.
double drawCount();
/// The name of the node that the last error of `compile` or `run` was about, or 0.
double failedNode();

}  // namespace smolder::onnx
