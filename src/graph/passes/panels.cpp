// A product's float weights are stored once, in the order that the kernels read. Many were trained or
// published in half floats, and exported as float32. Those go back to half floats, since a token's time is
// that of reading them.
#include "ops/gemm/panels.h"

#include <algorithm>

#include "graph/call.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

/// A smaller weight stays in the cache, and its packed form is kept beside it.
constexpr int kLeastElements = 1 << 14;
constexpr int kLeastNarrowedElements = 1 << 16;
/// A weight is held twice while it is packed, and the heap never shrinks. A larger one streams as it lies.
constexpr int kMostCopiedElements = 6 << 20;
/// With fewer rows or columns, other methods are better.
constexpr int kLeastSize = 32;
/// Of a weight over three spatial dims.
constexpr int kMostConvRank = 5;
/// Makes float16's subnormal numbers normal. Some CPUs take a hundred times as long to multiply by those.
constexpr double kFloat16Scale = 1024;

bool suitsPanels(const Value* weight, int rank) {
  if (!isConstant(weight) || weight->rank() < rank) return false;
  const Tensor& values = weight->constant;
  return (values.dtype() == DType::Float32 || isHalf(values.dtype())) && values.size() >= kLeastElements &&
         weight->size(0) >= kLeastSize && weight->size(1) >= kLeastSize;
}

/// A convolution of one tap is a product over the channels.
Value* productOfPointwise(Match& m) {
  const Node& conv = m.root;
  const Value* filter = m['w'];
  if (!suitsPanels(filter, 3) || !hasOneUse(filter) || conv.integer("group", 1) != 1) return nullptr;
  const Dims channels = filter->shape->slice(0, 2);
  const int rank = filter->rank();
  const auto isAll = [&](Key key, int value, int perDim) {
    return !conv.has(key) || conv.dims(key) == Dims::filled(perDim * (rank - 2), value);
  };
  if (rank > kMostConvRank || elementCount(channels) != filter->constant.size() || !isAll("pads", 0, 2))
    return nullptr;
  if (!isAll("kernel_shape", 1, 1) || !isAll("dilations", 1, 1)) return nullptr;
  const Dims strides = conv.dims("strides");
  const bool isStrided = !isAll("strides", 1, 1);
  if (isStrided && (strides.size() != rank - 2 || std::ranges::min(strides) < 1)) return nullptr;
  if (m['b'] != nullptr && m['b']->shape != Dims{channels[0]}) return nullptr;
  const Dims spatial = Dims::upTo(rank).slice(2, rank);
  if (isStrided) {
    m['s'] = m.constant(tensorOf(Dims::filled(rank - 2, 0)));
    m['e'] = m.constant(tensorOf(Dims::filled(rank - 2, INT32_MAX)));
    m['a'] = m.constant(tensorOf(spatial));
    m['t'] = m.constant(tensorOf(strides));
    m['x'] = m.build("Slice(x, s, e, a, t)");
  }
  m['w'] = m.constant(ops::transpose(ops::reshape(filter->constant, channels)), filter);
  m['x'] = m.buildNode("Transpose(x)").set("perm", Dims{0} + spatial + Dims{1}).output();
  const Dims back = Dims{0, rank - 1} + Dims::upTo(rank).slice(1, rank - 1);
  return m.buildNode("Transpose(Linear(x, w, b))").set("perm", back).output();
}

Tensor narrowPanels(const Tensor& values) {
  if (values.size() < kLeastNarrowedElements && !isHalf(values.dtype())) return {};
  const Tensor panels = ops::panelsOf(values, DType::Bfloat16, 1);
  return panels ? panels : ops::panelsOf(values, DType::Float16, kFloat16Scale);
}

/// A weight that is tied to an embedding would be stored twice, for little gain.
Tensor floatPanels(const Tensor& values) {
  const bool pays = values.dtype() == DType::Float32 && values.storage().owners() == 1 &&
                    values.size() <= kMostCopiedElements;
  return pays ? ops::panelsOf(values, DType::Float32, 1) : Tensor();
}

/// `pack` may give nothing.
bool replaceWeights(Model& model, Tensor (*pack)(const Tensor&)) {
  bool hasFired = false;
  forEachNode(model.main(), [&](Node& node) {
    Value* weight = node.is("Linear") && !node.has("columns") ? node.input(1) : nullptr;
    if (!suitsPanels(weight, 2)) return;
    for (const Node* user : weight->consumers) {
      if (!user->is("Linear") || user->input(0) == weight || user->input(2) == weight) return;
      if (isHalf(weight->constant.dtype()) && user->input(0)->dtype != DType::Float32) return;
    }
    const Tensor panels = pack(weight->constant);
    if (!panels) return;
    for (Node* user : weight->consumers) {
      user->set("columns", weight->size(1));
      if (panels.dtype() == DType::Float16) user->set("scale", 1 / kFloat16Scale);
    }
    Value* result = model.addConstant(panels);
    result->name = weight->name;
    replace(weight, result);
    hasFired = true;
  });
  return hasFired;
}

}  // namespace

bool lowerPointwise(Model& model) { return applyRule(model, "Conv(x, w, b?)", &productOfPointwise); }
bool narrowWeights(Model& model) { return replaceWeights(model, narrowPanels); }
bool storePanels(Model& model) { return replaceWeights(model, floatPanels); }

}  // namespace smolder::graph
