#include "onnx/operators/support.h"

namespace smolder::onnx {

Tensor likeInput(const Call& c, const Tensor& result) { return cast(result, c[0].dtype()); }
Tensor asInt64(const Tensor& x) { return cast(x, DType::Int64); }

int checkedAxis(const Tensor& x, int axis) {
  requireRank(x, 1, kMaxRank);
  return normalizeDim(axis, x.rank());
}

int axisOf(const Call& c, int fallback) { return checkedAxis(c[0], c.integer("axis", fallback)); }

Dims sizesFrom(const Tensor& x, int first) { return x.shape().slice(first, x.rank()); }
int countOf(const Tensor& x, int first, int last) { return elementCount(x.shape().slice(first, last)); }

Tensor asMatrix(const Tensor& x, int axis) {
  return reshape(x, {countOf(x, 0, axis), countOf(x, axis, x.rank())});
}

Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

Dims inverted(const Dims& order) {
  Dims places = order;
  for (int place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

Tensor along(const Tensor& vector, int dim, int rank) {
  return reshape(vector, Dims::filled(rank, 1).with(dim, vector.size()));
}

Tensor takeAlong(const Tensor& x, int dim, const Tensor& indices) {
  // Rows of a matrix are wanted as rows, even from a transposed one.
  const Dims order = x.rank() > 2 ? x.layout().memoryOrder() : Dims::upTo(x.rank());
  const Dims places = inverted(order);
  return reshape(permute(indexSelect(permute(x, order), places[dim], flatten(indices)), places),
                 x.shape().slice(0, dim) + indices.shape() + sizesFrom(x, dim + 1));
}

Tensor padDim(const Tensor& x, int dim, int before, int after, double value) {
  const double amounts[2 * kMaxRank] = {static_cast<double>(before), static_cast<double>(after)};
  return pad(x, Numbers(amounts, 2 * (x.rank() - dim)), PadMode::Constant, value);
}

void requireCount(const char* name, size_t count, int wanted) {
  if (count != static_cast<size_t>(wanted))
    fail(Fault::Shape, "{} must have {} values, but has {}", name, wanted, count);
}

void requireShape(const Tensor& x, const Dims& shape, const char* role) {
  if (x.shape() != shape) fail(Fault::Shape, "{} must have shape {}, but has {}", role, shape, x.shape());
}

int atLeast(int least, int value, const char* name) {
  if (value < least) fail(Fault::Argument, "{} must be at least {}, but is {}", name, least, value);
  return value;
}

DType dtypeAttribute(const Call& c, Key key, DType fallback) {
  return c.has(key) ? dtypeOf(c.integer(key)) : fallback;
}

void checkDTypes(const Node& node) {
  static constexpr Key kNames[] = {"to", "dtype", "output_datatype"};
  for (const Key key : kNames)
    if (node.has(key)) dtypeOf(node.integer(key));
}

}  // namespace smolder::onnx
