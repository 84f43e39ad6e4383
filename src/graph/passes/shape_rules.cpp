#include "graph/passes/shape_rules.h"

#include <algorithm>

#include "graph/call.h"
#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

/// An end of a slice that is past any size.
constexpr int kFar = (1 << 30) - 1;

/// Functions of sizes that are not polynomials.
enum class Function : uint8_t { Broadcast, Quotient, Slice };

Size unknownResult(Function function, Size a, Size b) {
  return Size::unknown(Size::unknown(a, b), static_cast<int>(function));
}

int countOf(const Sizes& sizes) { return static_cast<int>(sizes.size()); }

Size productOf(const Sizes& sizes) {
  Size product = 1;
  for (const Size size : sizes) product = product * size;
  return product;
}

Sizes part(const Sizes& sizes, int start, int end) {
  const auto place = [&](int at) { return std::clamp(at < 0 ? at + countOf(sizes) : at, 0, countOf(sizes)); };
  return {sizes.begin() + place(start), sizes.begin() + std::max(place(start), place(end))};
}

Sizes joined(Sizes first, const Sizes& second) {
  for (const Size size : second) first.push_back(size);
  return first;
}

Sizes broadcast(Sizes a, const Sizes& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Size* size = a.data() + (a.size() - b.size());
  for (const Size other : b) {
    if (*size == 1 || (other != 1 && other.known())) {
      *size = other;
    } else if (other != 1 && other != *size && !size->known()) {
      *size = unknownResult(Function::Broadcast, *size + other, *size * other);
    }
    ++size;
  }
  return a;
}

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

std::optional<uint32_t> Inference::axesMask(bool addsDims) {
  const std::optional<Dims> axes = listOf(node_, "axes", 1);
  if (!axes) return std::nullopt;
  uint32_t mask = 0;
  for (const int given : *axes) {
    const int axis = axisIn(given, rank_ + (addsDims ? axes->size() : 0));
    if (axis < 0 || (mask >> axis & 1) != 0) return std::nullopt;
    mask |= 1U << axis;
  }
  return mask;
}

std::optional<Sizes> Inference::bounds(Key key, int input) {
  const std::optional<Dims> list = listOf(node_, key, input);
  if (!list) return in(input).hasElements ? std::optional(in(input).elements) : std::nullopt;
  Sizes sizes;
  for (const int number : *list) sizes.push_back(std::clamp(number, -kFar, kFar));
  return sizes;
}

void Inference::elementwise() {
  Sizes shape;
  for (const Value* input : node_.inputs) {
    if (input != nullptr && !shapes_[input].hasShape) return;
    shape = broadcast(std::move(shape), shapes_[input].shape);
  }
  setShape(std::move(shape));
  arithmetic();
}

void Inference::arithmetic() {
  const Facts& y = in(1);
  if (node_.is("Cast") && x_.dtype != DType::Bool) {
    constexpr int kInt32 = 6;
    constexpr int kInt64 = 7;
    const int to = node_.integer("to", 0);
    // Other numbers than sizes may wrap in int32.
    if (to != kInt64 && (to != kInt32 || x_.origin == Origin::Data)) return;
    setElements(x_.elements, x_);
    out_.dtype = to == kInt64 ? DType::Int64 : DType::Int32;
    return;
  }
  const bool isWhere = node_.is("Where");
  const Facts& z = isWhere ? in(2) : y;
  if (!x_.hasElements || !y.hasElements || !z.hasElements || out_.rank() > 1) return;
  Origin origin = std::max({x_.origin, y.origin, z.origin});
  if (origin == Origin::Data) return;
  Sizes elements;
  for (int i = 0; i < productOf(out_.shape).known().value_or(0); ++i) {
    const auto at = [i](const Facts& facts) {
      return facts.elements.empty() ? 0 : facts.elements[i % countOf(facts.elements)];
    };
    const Size a = at(x_);
    const Size b = at(y);
    const bool hasNegative = a.known().value_or(0) < 0 || b.known().value_or(0) < 0;
    Size result;
    if (node_.is("Add")) {
      result = a + b;
    } else if (node_.is("Sub")) {
      result = a - b;
    } else if (node_.is("Mul")) {
      result = a * b;
    } else if (node_.is("Div")) {
      result = a.known() && b.known() && b != 0 ? *a.known() / *b.known()
                                                : unknownResult(Function::Quotient, a, b);
    } else if (node_.is("Equal") && ((a - b).known() || (hasNegative && origin == Origin::Sizes))) {
      result = a == b ? 1 : 0;
    } else if (isWhere && a.known()) {
      result = a != 0 ? b : at(z);
    } else {
      return;
    }
    if (!result.known() && !isWhere && (hasNegative || node_.is("Sub"))) out_.origin = Origin::Arithmetic;
    elements.push_back(result);
  }
  out_.origin = std::max(out_.origin, origin);
  setElements(std::move(elements), y);
  if (node_.is("Equal")) out_.dtype = DType::Bool;
}

void Inference::reshape() {
  const Facts& target = in(1);
  if (!target.hasElements) return;
  Sizes shape = target.elements;
  int open = -1;
  for (int dim = 0; dim < countOf(shape); ++dim) {
    if (shape[dim] == -1) {
      open = dim;
      shape[dim] = 1;
    } else if (shape[dim] == 0 && node_.integer("allowzero", 0) == 0) {
      shape[dim] = dim < rank_ ? x_.shape[dim] : unknownAt(dim);
    } else if (!shape[dim].known() && target.origin == Origin::Data) {
      shape[dim] = unknownAt(dim);
    }
  }
  if (open >= 0) shape[open] = x_.hasShape ? productOf(x_.shape) / productOf(shape) : unknownAt(open);
  setShape(std::move(shape));
  setElements(x_.elements, x_);
}

/// Unsqueeze too.
void Inference::squeeze() {
  const bool addsDims = node_.is("Unsqueeze");
  const std::optional<uint32_t> mask = axesMask(addsDims);
  if (!mask) return;
  Sizes shape;
  for (int dim = 0, from = 0; from < rank_ || (addsDims && *mask >> dim != 0); ++dim) {
    const bool isNamed = (*mask >> dim & 1) != 0;
    if (addsDims) {
      if (!isNamed && from == rank_) return;
      shape.push_back(isNamed ? 1 : x_.shape[from++]);
      continue;
    }
    const Size size = x_.shape[from++];
    // With no axes, the rank depends on which sizes are 1; and an empty list is not the same as none.
    if (*mask == 0 && (!size.known() || node_.input(1) != nullptr || node_.has("axes"))) return;
    if (*mask == 0 ? size != 1 : !isNamed) shape.push_back(size);
  }
  setShape(std::move(shape));
  setElements(x_.elements, x_);
}

void Inference::reduce() {
  const std::optional<uint32_t> mask = axesMask(false);
  if (!mask || *mask == 0) return;
  Sizes shape;
  for (int dim = 0; dim < rank_; ++dim) {
    const bool isReduced = (*mask >> dim & 1) != 0;
    if (!isReduced || node_.integer("keepdims", 1) != 0) shape.push_back(isReduced ? 1 : x_.shape[dim]);
  }
  setShape(std::move(shape));
}

void Inference::gather() {
  const int axis = axisOr(0);
  const Facts& indices = in(1);
  if (axis < 0 || !indices.hasShape) return;
  setShape(joined(joined(part(x_.shape, 0, axis), indices.shape), part(x_.shape, axis + 1, kFar)));
  if (!x_.hasElements || !indices.hasElements) return;
  Sizes elements;
  for (const Size index : indices.elements) {
    const int place = axisIn(index.known().value_or(kFar), countOf(x_.elements));
    if (place < 0) return;
    elements.push_back(x_.elements[place]);
  }
  setElements(std::move(elements), x_);
}

void Inference::slice() {
  if (!x_.hasShape) return;
  setRank(rank_);
  const auto starts = bounds("starts", 1);
  const auto ends = bounds("ends", 2);
  const auto axes = listOf(node_, "axes", 3);
  const auto steps = listOf(node_, "steps", 4);
  if (!starts || !ends || !axes || !steps || ends->size() != starts->size()) return;
  const int count = countOf(*starts);
  if ((!axes->empty() && axes->size() != count) || (!steps->empty() && steps->size() != count)) return;
  Sizes shape = x_.shape;
  Sizes elements = x_.elements;
  bool takesAll = true;
  for (int i = 0; i < count; ++i) {
    const int axis = axisIn(axes->empty() ? i : (*axes)[i], rank_);
    if (axis < 0) return;
    const int step = steps->empty() ? 1 : (*steps)[i];
    const Size start = (*starts)[i];
    const Size end = (*ends)[i];
    Size& size = shape[axis];
    const bool isKnown = step > 0 && start.known() && end.known() && size.known();
    if (step == 1 && start == 0 && (end == kFar || end == size || (isKnown && end.known() > size.known())))
      continue;
    takesAll = false;
    elements = isKnown && step == 1 ? part(elements, *start.known(), *end.known()) : Sizes();
    if (isKnown) {
      const int whole = std::max(*size.known(), 0);
      const auto place = [whole](int at) { return std::clamp(at < 0 ? at + whole : at, 0, whole); };
      size = ceilDiv(std::max(place(*end.known()) - place(*start.known()), 0), step);
    } else {
      size = unknownResult(Function::Slice, Size::unknown(size, step), Size::unknown(start, end));
    }
  }
  isWhole = takesAll;
  setShape(std::move(shape));
  setElements(std::move(elements), x_);
}

void Inference::concat() {
  const int axis = axisOr(0);
  if (axis < 0) return;
  Sizes shape = x_.shape;
  shape[axis] = 0;
  Sizes elements;
  for (const Value* input : node_.inputs) {
    const Facts& piece = shapes_[input];
    if (piece.rank() != rank_) return setRank(rank_);
    for (int dim = 0; dim < rank_; ++dim) {
      if (dim == axis) {
        shape[dim] = shape[dim] + piece.shape[dim];
      } else if (!shape[dim].known()) {
        shape[dim] = piece.shape[dim];
      }
    }
    if (piece.hasElements) elements = joined(std::move(elements), piece.elements);
    out_.origin = std::max(out_.origin, piece.origin);
  }
  setShape(std::move(shape));
  setElements(std::move(elements), x_);
}

void Inference::split() {
  const int axis = axisOr(0);
  if (axis < 0) return;
  setShape(x_.shape);
  const std::optional<Dims> sizes = listOf(node_, "split", 1);
  const int count = static_cast<int>(node_.outputs.size());
  const int whole = x_.shape[axis].known().value_or(-1);
  out_.shape[axis] = unknownAt(axis);
  if (sizes && sizes->size() == count) out_.shape[axis] = (*sizes)[index_];
  if (sizes && sizes->empty() && whole >= 0 && whole % count == 0) out_.shape[axis] = whole / count;
}

void Inference::product() {
  const Facts& y = in(1);
  if (rank_ < 2 || y.rank() < 2) return;
  setShape(
      joined(broadcast(part(x_.shape, 0, -2), part(y.shape, 0, -2)), {x_.shape[rank_ - 2], y.shape.back()}));
}

void Inference::constantOfShape() {
  if (!x_.hasElements) return;
  setShape(x_.elements);
  const Attribute* fill = node_.find("value");
  const int count = productOf(x_.elements).known().value_or(kFar);
  if (fill == nullptr || !fill->tensor || fill->tensor.size() != 1 || count < 0 || count > kMaxRank) return;
  const Size number = clampedToInt(fill->tensor.item());
  out_.hasElements = number.known().has_value();
  out_.dtype = fill->tensor.dtype();
  out_.elements = Sizes(count, number);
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

}  // namespace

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
