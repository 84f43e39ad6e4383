// The shape rules of nodes that add, drop, cut or join axes.
#include "graph/passes/inference.h"
#include "graph/passes/queries.h"

namespace smolder::graph {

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

}  // namespace smolder::graph
