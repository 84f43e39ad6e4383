// Language models are mostly trained in bfloat16, and exported as float32. Their weights go back to bfloat16
// where that loses nothing, since a token's time is that of reading them.
#include <algorithm>

#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/reduce/reduce.h"
#include "primitives/map.h"
#include "primitives/views.h"

namespace smolder::graph {
namespace {

/// A smaller weight stays in the cache anyway.
constexpr int kLeastElements = 1 << 16;

/// A few rows at a time, which needs no copy of the whole, and rules out nearly every other weight at once.
bool isExactInBfloat16(const Tensor& matrix) {
  constexpr int kRows = 16;
  for (int row = 0; row < matrix.shape()[0]; row += kRows) {
    const Tensor slab = ops::slicedView(matrix, 0, row, std::min(kRows, matrix.shape()[0] - row));
    if (ops::hasAny(ops::ne(ops::cast(slab, DType::Bfloat16), slab))) return false;
  }
  return true;
}

bool narrow(Model& model, Node& node) {
  Value* weight = node.is("Linear") ? node.input(1) : nullptr;
  if (weight == nullptr || !weight->constant) return false;
  const Tensor& values = weight->constant;
  if (values.rank() != 2 || values.size() < kLeastElements) return false;
  for (const Node* user : weight->consumers)
    if (!user->is("Linear") || user->input(0) == weight) return false;
  const bool isFloat32 = values.dtype() == DType::Float32;
  if (isFloat32 ? !isExactInBfloat16(values) : !isHalf(values.dtype()) || values.strides()[0] == 1)
    return false;
  // A product of one row reads half floats in place if each output's weights lie together.
  const Tensor halves = Tensor::empty(values.shape(), isFloat32 ? DType::Bfloat16 : values.dtype(), {1, 0});
  ops::fill(halves, values);
  Value* result = model.addConstant(halves);
  result->name = weight->name;
  replace(weight, result);
  return true;
}

}  // namespace

bool narrowWeights(Model& model) {
  bool hasFired = false;
  forEachNode(model.main(), [&](Node& node) { hasFired |= narrow(model, node); });
  return hasFired;
}

}  // namespace smolder::graph
