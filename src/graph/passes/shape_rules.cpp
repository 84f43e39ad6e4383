#include "graph/passes/shape_rules.h"

#include "graph/passes/inference.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
void Inference::product() {
  const Facts& y = in(1);
  if (rank_ < 2 || y.rank() < 2) return;
  setShape(
      joined(broadcast(part(x_.shape, 0, -2), part(y.shape, 0, -2)), {x_.shape[rank_ - 2], y.shape.back()}));
}

Facts Inference::run() {
  const Node& node = node_;
  const bool isFirst = index_ == 0;
  if (node.is("Reshape")) {
    reshape();
  } else if (node.is("PackedBits")) {
    setShape({node.integer("K", 0), node.integer("N", 0)});
  } else if (!x_.hasShape) {
    return {};
  } else if (node.is("Split")) {
    split();
  } else if (node.is("DynamicQuantizeLinear")) {
    setShape(isFirst ? x_.shape : Sizes());
  } else if (!isFirst) {
    return {};
  } else if (node.hasTrait(kKeepsShape)) {
    setShape(x_.shape);
    if (node.is("Cast")) arithmetic();
  } else if (node.hasTrait(kElementwise)) {
    // Before version 7, broadcasting had other rules.
    if (!node.has("broadcast")) elementwise();
  } else if (node.is("Shape")) {
    out_.hasElements = true;
    out_.elements = part(x_.shape, node.integer("start", 0), node.integer("end", kFar));
    setShape({countOf(out_.elements)});
  } else if (node.is("Size")) {
    out_ = {.hasShape = true, .hasElements = true, .elements = {productOf(x_.shape)}};
  } else if (node.is("Squeeze") || node.is("Unsqueeze")) {
    squeeze();
  } else if (isReduction(node)) {
    reduce();
  } else if (node.is("Gather")) {
    gather();
  } else if (node.is("Slice")) {
    slice();
  } else if (node.is("Concat")) {
    concat();
  } else if (node.is("MatMul") || node.is("Linear") || node.is("MatMulInteger")) {
    product();
  } else if (node.is("Transpose")) {
    const Dims order = listOf(node, "perm", 1).value_or(Dims());
    setRank(rank_);
    for (int dim = 0; dim < rank_; ++dim) {
      const int from = order.size() == rank_ ? axisIn(order[dim], rank_) : rank_ - 1 - dim;
      if (from >= 0) out_.shape[dim] = x_.shape[from];
    }
  } else if (node.is("Expand")) {
    if (in(1).hasElements) setShape(broadcast(x_.shape, in(1).elements));
  } else if (node.is("Tile")) {
    setRank(rank_);
    for (int dim = 0; dim < rank_ && in(1).hasElements && countOf(in(1).elements) == rank_; ++dim)
      out_.shape[dim] = x_.shape[dim] * in(1).elements[dim];
  } else if (node.is("ConstantOfShape")) {
    constantOfShape();
  } else if (node.is("Range")) {
    setRank(1);
    // From 0 to a size, by ones.
    if (scalarOf(node.input(0)) == 0 && scalarOf(node.input(2)) == 1 && in(1).hasElements &&
        in(1).rank() == 0 && in(1).origin == Origin::Sizes && in(1).elements[0].known().value_or(0) >= 0)
      out_.shape = in(1).elements;
  } else if (node.is("Conv") || node.is("ConvInteger") || node.is("QuantizedConv")) {
    if (rank_ < 3 || in(1).rank() != rank_) return {};
    setRank(rank_);
    out_.shape[0] = x_.shape[0];
    out_.shape[1] = in(1).shape[0];
  } else if (node.is("Gemm") || node.is("Flatten")) {
    setRank(2);
  } else if (node.hasTrait(kKeepsRank)) {
    setRank(rank_);
  }
  return std::move(out_);
}

Sizes unknownSizes(const Value& value, int rank) {
  Sizes sizes;
  for (int dim = 0; dim < rank; ++dim) sizes.push_back(Size::unknown(value.id, dim));
  return sizes;
}

Facts inferOutput(const Node& node, int index, SymbolicShapes& shapes) {
  return Inference(node, index, shapes).run();
}

bool takesAll(const Node& slice, SymbolicShapes& shapes) {
  Inference inference(slice, 0, shapes);
  inference.slice();
  return inference.isWhole;
}

}  // namespace smolder::graph
