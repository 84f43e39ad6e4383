#include "ops/elementwise/create.h"

#include <cmath>

#include "kernels/elementwise/generate.h"
#include "ops/shape/slice.h"
#include "primitives/map.h"

namespace smolder::ops {
namespace {

void requireHeld(DType dtype, double first, double last) {
  if (dtype == DType::Bool) fail(Fault::DType, "a range cannot be bool; use a number dtype");
  if (!isInteger(dtype) || (holds(dtype, std::trunc(first)) && holds(dtype, std::trunc(last)))) return;
  fail(Fault::DType, "{} cannot hold the values from {} to {}; use a dtype that can", dtype, first, last);
}

}  // namespace

Tensor full(const Dims& shape, const Tensor& value, DType dtype) {
  const Tensor element = converted(value, dtype);
  Tensor out = Tensor::empty(shape, dtype);
  fill(out, element);
  return out;
}

Tensor zeros(const Dims& shape, DType dtype) { return full(shape, 0.0, dtype); }

Tensor eye(int rows, int cols, DType dtype) {
  Tensor out = zeros({rows, cols}, dtype);
  fill(diagonal(out, 0, 0, 1), 1.0);
  return out;
}

Tensor arange(double start, double end, double step, DType dtype) {
  const double count = std::ceil((end - start) / step);
  if (!std::isfinite(step) || !std::isfinite(count) || (end - start) / step < 0) {
    fail(Fault::Argument, "steps of {} do not lead from {} to {}", step, start, end);
  }
  if (count > INT32_MAX)
    fail(Fault::Shape, "{} values are too many; a tensor has fewer than 2^31 elements", count);
  if (count > 0) requireHeld(dtype, start, start + (count - 1) * step);
  Tensor out = Tensor::empty({static_cast<int>(count)}, dtype);
  kernels::ramp(out.data(), dtype, out.size(), start, step);
  return out;
}

Tensor iota(int count) { return arange(0, count, 1, DType::Int32); }

Tensor linspace(double start, double end, int count, DType dtype) {
  if (count < 0) fail(Fault::Argument, "count must be 0 or more, not {}", count);
  requireHeld(dtype, start, end);
  Tensor out = Tensor::empty({count}, dtype);
  const double step = count > 1 ? (end - start) / (count - 1) : 0;
  // Each half is counted from its own end, so both ends are exact.
  const int front = count > 1 ? count / 2 : count;
  kernels::ramp(out.data(), dtype, front, start, step);
  kernels::ramp(kernels::advance(out.data(), front, itemSize(dtype)), dtype, count - front, end, step,
                front + 1 - count);
  return out;
}

}  // namespace smolder::ops
