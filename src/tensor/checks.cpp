#include "tensor/checks.h"

namespace smolder {
namespace {

bool broadcastsTo(const Dims& from, const Dims& to) {
  const int added = to.size() - from.size();
  bool fits = added >= 0;
  for (int dim = 0; fits && dim < from.size(); ++dim) fits = from[dim] == 1 || from[dim] == to[dim + added];
  return fits;
}

}  // namespace

Dims dimsOrAll(const Tensor& x, const std::optional<Dims>& dims) {
  if (!dims) return Dims::upTo(x.rank());
  const Dims normalized = normalizeDims(*dims, x.rank());
  return x.rank() == 0 ? Dims() : normalized;
}

void requireBroadcastsTo(const Tensor& x, const Dims& shape, const char* role) {
  if (broadcastsTo(x.shape(), shape)) return;
  fail(Fault::Shape,
       "{} of shape {} does not broadcast to {}; counted from the last dim, its sizes must match or be 1",
       role, x.shape(), shape);
}

void requireRank(const Tensor& x, int least, int most, const char* role) {
  if (x.rank() >= least && x.rank() <= most) return;
  if (least == most) fail(Fault::Shape, "{} must have rank {}, but has shape {}", role, least, x.shape());
  fail(Fault::Shape, "{} must have a rank from {} to {}, but has shape {}", role, least, most, x.shape());
}

void requireFloat(const Tensor& operand, const char* role) {
  if (isFloat(operand.dtype()) || isQuantized(operand.dtype())) return;
  fail(Fault::DType, "{} must have a float dtype, not {}; convert it with cast(\"float32\")", role,
       operand.dtype());
}

void requireInteger(const Tensor& operand, const char* role) {
  if (isInteger(operand.dtype())) return;
  fail(Fault::DType, "{} must have an integer dtype, not {}; convert it with cast(\"int32\")", role,
       operand.dtype());
}

}  // namespace smolder
