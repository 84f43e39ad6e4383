// Arithmetic on lists of sizes, and the shape rules of the nodes that do it.
#include "graph/call.h"
#include "graph/passes/inference.h"

namespace smolder::graph {

Size unknownResult(Function function, Size a, Size b) {
  return Size::unknown(Size::unknown(a, b), static_cast<int>(function));
}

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

}  // namespace smolder::graph
