// Tensors made from a few numbers.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// A view of the one value, so it takes no memory.
Tensor constantOfShape(Call& c) {
  const Dims shape = dimsOf(c[0]);
  elementCount(shape);
  return expand(c.has("value") ? reshape(c.node.attribute("value").tensor, {}) : zeros({}, DType::Float32),
                shape);
}

Tensor range(Call& c) {
  const Tensor start = reshape(widen(c[0]), {});
  const double first = start.item();
  const double step = c.scalar(2);
  if (step == 0) fail(Fault::Argument, "delta must not be 0");
  // Doubles would round the ends of a range of large integers, but not its length.
  const bool isHuge = start.dtype() == DType::Int64 && std::abs(first) > 0x1p52;
  const double length = isHuge ? sub(reshape(c[1], {}), start).item() : c.scalar(1) - first;
  const double count = std::max(std::ceil(length / step), 0.0);
  if (isInteger(start.dtype()) && !isHuge) return arange(first, first + count * step, step, start.dtype());
  return likeInput(c, add(mul(arange(0, count, 1, start.dtype()), reshape(c[2], {})), start));
}

Tensor eyeLike(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 2, 2);
  const Tensor diagonals = sub(iota(x.shape()[1]), along(iota(x.shape()[0]), 0, 2));
  return cast(eq(diagonals, c.integer("k", 0)), dtypeAttribute(c, "dtype", x.dtype()));
}

Tensor oneHotAt(Call& c) {
  const int rank = c[0].rank() + 1;
  const int axis = normalizeDim(c.integer("axis", -1), rank);
  const int depth = atLeast(1, clampedToInt(c.scalar(1)), "depth");
  requireShape(c[2], {2}, "values");
  const Tensor indices = unsqueeze(asInt64(c[0]), axis);
  const Tensor isHot =
      eq(where(lt(indices, 0.0), add(indices, depth), indices), along(iota(depth), axis, rank));
  return where(isHot, select(c[2], 0, 1), select(c[2], 0, 0));
}

SMOLDER_OPERATORS(kCreation) = {
    {"ConstantOfShape", constantOfShape, "value@"},
    {"Range", range, "stash_type", kKeepsDType},
    {"EyeLike", eyeLike, "dtype k", kKeepsShape, 1, checkDTypes},
    {"OneHot", oneHotAt, "axis"},
};

}  // namespace
}  // namespace smolder::onnx
