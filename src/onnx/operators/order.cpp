// Scans, sorting, and the reductions that find a position.
#include "ops/sort/order.h"

#include "onnx/operators/support.h"
#include "ops/sort/count.h"

namespace smolder::onnx {
namespace {

Tensor positionOf(const Call& c, decltype(argmax) find) {
  const Tensor& x = c[0];
  const int axis = axisOf(c, 0);
  const bool keepDim = c.flag("keepdims", true);
  if (!c.flag("select_last_index")) return asInt64(find(x, axis, keepDim));
  return asInt64(sub(x.shape()[axis] - 1, find(flip(x, Dims{axis}), axis, keepDim)));
}

/// With `sorted` off, any order is right.
Tensor topK(Call& c) {
  const int count = c.has("k") ? c.integer("k") : clampedToInt(c.scalar(1));
  const Tensors found = topk(c[0], count, axisOf(c, -1), c.flag("largest", true));
  c.setOutput(1, asInt64(found[1]));
  return found[0];
}

Tensor uniqueOperator(Call& c) {
  const Tensor x = c.has("axis") ? c[0] : flatten(c[0]);
  const int axis = checkedAxis(x, c.integer("axis", 0));
  const Tensors found = unique(x.detached(), c.has("axis") ? axis : std::optional<int>());
  // Unsorted, they come in the order in which they first occur.
  const Tensor order = c.flag("sorted", true) ? iota(found[3].size()) : argsort(found[3], 0, false);
  const Tensor firsts = indexSelect(found[3], 0, order);
  c.setOutput(1, asInt64(firsts));
  c.setOutput(2, asInt64(indexSelect(argsort(order, 0, false), 0, found[1])));
  c.setOutput(3, asInt64(indexSelect(found[2], 0, order)));
  return indexSelect(x, axis, firsts);
}

Tensor scanAxis(const Call& c, Tensor (*scan)(const Tensor&, int), double identity) {
  const int axis = checkedAxis(c[0], clampedToInt(c.scalar(1)));
  const Dims flipped = c.flag("reverse") ? Dims{axis} : Dims();
  Tensor x = flip(c[0], flipped);
  if (c.flag("exclusive") && x.size() > 0) x = padDim(padDim(x, axis, 0, -1), axis, 1, 0, identity);
  return flip(likeInput(c, scan(x, axis)), flipped);
}

/// Each round doubles the reach. Subtracting one maximum from all would lose the early, small prefixes.
Tensor logCumSumExp(Call& c) {
  const int axis = axisOf(c, 0);
  Tensor y = widen(c[0]);
  const int size = y.shape()[axis];
  for (int reach = 1; reach > 0 && reach < size; reach *= 2) {
    const Tensor later = logAddExp(narrow(y, axis, reach, size - reach), narrow(y, axis, 0, size - reach));
    y = cat({narrow(y, axis, 0, reach), later}, axis);
  }
  return likeInput(c, y);
}

SMOLDER_OPERATORS(kOrders) = {
    {"ArgMax", [](Call& c) { return positionOf(c, argmax); }, "axis keepdims select_last_index"},
    {"ArgMin", [](Call& c) { return positionOf(c, argmin); }, "axis keepdims select_last_index"},
    {"TopK", topK, "axis k largest sorted", kSameRank},
    {"Unique", uniqueOperator, "axis sorted", kKeepsDType},
    {"CumSum", [](Call& c) { return scanAxis(c, cumsum, 0); }, "exclusive reverse", kSameShape},
    {"CumProd", [](Call& c) { return scanAxis(c, cumprod, 1); }, "exclusive reverse", kSameShape},
    {"LogCumSumExp", logCumSumExp, "axis", kSameShape},
};

}  // namespace
}  // namespace smolder::onnx
