// Language models are mostly trained in bfloat16, and exported as float32. Their weights go back to bfloat16
// where that loses nothing, since a token's time is that of reading them.
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/reduce/reduce.h"
#include "primitives/views.h"

namespace smolder::graph {
namespace {

/// A smaller weight stays in the cache anyway.
constexpr int kLeastElements = 1 << 16;

/// Missing if any element would change.
Tensor asBfloat16(const Tensor& x) {
  const Tensor narrow = ops::cast(x, DType::Bfloat16);
  return ops::hasAny(ops::ne(x, narrow)) ? Tensor() : narrow;
}

bool narrow(Model& model, Node& node) {
  Value* weight = node.is("Linear") ? node.input(1) : nullptr;
  if (weight == nullptr || !weight->constant) return false;
  const Tensor& wide = weight->constant;
  if (wide.dtype() != DType::Float32 || wide.rank() != 2 || wide.size() < kLeastElements) return false;
  for (const Node* user : weight->consumers)
    if (!user->is("Linear") || user->input(0) == weight) return false;
  // One row rules out nearly every other weight.
  const Tensor narrowed = asBfloat16(ops::slicedView(wide, 0, 0, 1)) ? asBfloat16(wide) : Tensor();
  if (!narrowed) return false;
  // A product of one row reads bfloat16 in place if each output's weights lie together.
  Value* result = model.addConstant(ops::denseIn(narrowed, {1, 0}));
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
