// What the shape rules share. shape_rules.cpp picks a node's rule.
#pragma once

#include <algorithm>

#include "graph/passes/shape_rules.h"

namespace smolder::graph {

/// An end of a slice that is past any size.
constexpr int kFar = (1 << 30) - 1;

/// Functions of sizes that are not polynomials.
enum class Function : uint8_t { Broadcast, Quotient, Slice };

Size unknownResult(Function function, Size a, Size b);
inline int countOf(const Sizes& sizes) { return static_cast<int>(sizes.size()); }
Size productOf(const Sizes& sizes);
/// Either end may count from the back, and is clamped.
Sizes part(const Sizes& sizes, int start, int end);
Sizes joined(Sizes first, const Sizes& second);
Sizes broadcast(Sizes a, const Sizes& b);

/// The facts of one output, and the steps that the rules share.
class Inference {
 public:
  Inference(const Node& node, int index, SymbolicShapes& shapes)
      : node_(node), index_(index), shapes_(shapes), x_(in(0)), rank_(x_.rank()) {}

  Facts run();
  /// The shape of a Slice. It sets `isWhole`.
  void slice();

  bool isWhole = false;

 private:
  const Facts& in(int index) { return shapes_[node_.input(index)]; }
  Size unknownAt(int dim) const { return Size::unknown(node_.outputs[index_]->id, dim); }
  void setShape(Sizes shape) { out_.hasShape = true, out_.shape = std::move(shape); }
  void setRank(int rank) { setShape(unknownSizes(*node_.outputs[index_], rank)); }
  void setElements(Sizes elements, const Facts& source) {
    out_.hasElements = source.hasElements;
    out_.dtype = source.dtype;
    out_.origin = std::max(out_.origin, source.origin);
    out_.elements = std::move(elements);
  }
  /// The axis counted from the front, or -1 if it is out of range.
  static int axisIn(int axis, int rank) { return axis < -rank || axis >= rank ? -1 : (axis + rank) % rank; }
  int axisOr(int fallback) const { return axisIn(node_.integer("axis", fallback), rank_); }
  /// One bit for each of a node's axes. Nothing if they are not known, or are out of range.
  std::optional<uint32_t> axesMask(bool addsDims);
  /// A list of a Slice, whose constants are clamped to `kFar`.
  std::optional<Sizes> bounds(Key key, int input);

  void elementwise();
  void arithmetic();
  void reshape();
  void squeeze();
  void reduce();
  void gather();
  void concat();
  void split();
  void product();
  void constantOfShape();

  const Node& node_;
  int index_;
  SymbolicShapes& shapes_;
  const Facts& x_;
  int rank_;
  Facts out_;
};

}  // namespace smolder::graph
