// The operators on sequences and optionals.
#include <utility>

#include "onnx/registry.h"
#include "ops/elementwise/create.h"
#include "ops/shape/join.h"
#include "ops/shape/slice.h"

namespace smolder::onnx {
namespace {

Tensor give(Call& c, Datum datum) {
  c.setOutput(0, std::move(datum));
  return {};
}

Tensor passOn(Call& c) { return give(c, c.take(0)); }

/// The position that an input gives, or else `last`, which is the largest that it may be.
int positionAt(const Call& c, int index, int count, int last) {
  const double position = c.scalar(index, last);
  if (!(position >= -count && position <= last) || last < 0)
    fail(Fault::Index, "position {} is out of range for a sequence of {} tensors", position, count);
  return static_cast<int>(position < 0 ? position + count : position);
}

int lengthOf(const Call& c) { return static_cast<int>(c.sequence(0).size()); }

/// The first input, to change: itself if nothing else needs it, so that a loop appends in constant time.
Datum editable(Call& c) {
  Datum taken = c.take(0);
  return taken.sequence->owners() == 1 ? std::move(taken) : Datum(taken.sequence->items);
}

Tensor insert(Call& c) {
  const int position = positionAt(c, 2, lengthOf(c), lengthOf(c));
  const Tensor& item = c[1];
  Datum edited = editable(c);
  Tensors& items = edited.sequence->items;
  items.push_back(item);
  for (int i = static_cast<int>(items.size()) - 1; i > position; --i) std::swap(items[i], items[i - 1]);
  return give(c, std::move(edited));
}

Tensor erase(Call& c) {
  const int position = positionAt(c, 1, lengthOf(c), lengthOf(c) - 1);
  Datum edited = editable(c);
  edited.sequence->items.erase(edited.sequence->items.begin() + position);
  return give(c, std::move(edited));
}

Tensor splitToSequence(Call& c) {
  const int axis = c.integer("axis", 0);
  const Tensor& sizes = c.optional(1);
  if (sizes && sizes.rank() > 0) return give(c, Datum(ops::split(c[0], numbersOf(sizes), axis)));
  if (!sizes && !c.flag("keepdims", true)) return give(c, Datum(ops::unbind(c[0], axis)));
  if (c[0].rank() > 0 && c[0].shape()[normalizeDim(axis, c[0].rank())] == 0) return give(c, Datum(Tensors()));
  return give(c, Datum(ops::splitEvenly(c[0], clampedToInt(c.scalar(1, 1)), axis)));
}

Tensor concatFromSequence(Call& c) {
  return (c.flag("new_axis") ? ops::stack : ops::cat)(c.sequence(0), c.integer("axis"));
}

Tensor optionalElement(Call& c) {
  if (!c.datum(0)) fail(Fault::Argument, "the optional is empty");
  return passOn(c);
}

SMOLDER_OPERATORS(kSequences) = {
    {"Identity", passOn, "", kKeepsDType | kKeepsShape},
    {"SequenceEmpty", [](Call& c) { return give(c, Datum(Tensors())); }, "dtype", 0, 11},
    {"SequenceConstruct", [](Call& c) { return give(c, Datum(c.inputs())); }, "", 0, 11},
    {"SequenceInsert", insert, "", 0, 11},
    {"SequenceErase", erase, "", 0, 11},
    {"SequenceAt", [](Call& c) { return c.sequence(0)[positionAt(c, 1, lengthOf(c), lengthOf(c) - 1)]; }, "",
     0, 11},
    {"SequenceLength", [](Call& c) { return ops::full({}, lengthOf(c), DType::Int64); }, "", 0, 11},
    {"SplitToSequence", splitToSequence, "axis keepdims", 0, 11},
    {"ConcatFromSequence", concatFromSequence, "axis new_axis", 0, 11},
    {"Optional", passOn, "type", 0, 15},
    {"OptionalHasElement", [](Call& c) { return ops::full({}, c.datum(0) ? 1 : 0, DType::Bool); }, "", 0, 15},
    {"OptionalGetElement", optionalElement, "", 0, 15},
};

}  // namespace
}  // namespace smolder::onnx
