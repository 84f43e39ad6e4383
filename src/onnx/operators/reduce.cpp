// Reductions over axes. Each keeps the dtype of its input.
#include "onnx/operators/support.h"
#include "ops/reduce/statistics.h"

namespace smolder::onnx {
namespace {

using Reducer = Tensor (*)(const Tensor& x, const SomeDims& dims, bool keepDim);

Tensor reduceAxes(const Call& c, Reducer reducer) {
  SomeDims axes = c.dims("axes", 1).value_or(Dims());
  if (axes->empty() && !c.flag("noop_with_empty_axes")) axes.reset();
  return likeInput(c, reducer(c[0], axes, c.flag("keepdims", true)));
}

template <Reducer Reduce>
Tensor reducing(Call& c) {
  return reduceAxes(c, Reduce);
}

Tensor real(const Tensor& x) { return isFloat(x.dtype()) ? widen(x) : cast(x, DType::Float64); }

/// The mean of integers is truncated.
Tensor average(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return mean(isFloat(x.dtype()) ? x : real(x), dims, keepDim);
}

/// The largest of no elements is the lowest value of the dtype, and the smallest is the highest.
Tensor extreme(const Tensor& x, const SomeDims& dims, bool keepDim, bool isMax) {
  if (x.size() > 0) return (isMax ? max : min)(x, dims, keepDim);
  const DType dtype = x.dtype();
  Tensor bound = isMax ? -INFINITY : INFINITY;
  if (dtype == DType::Bool || isUnsigned(dtype)) {
    bound = cast(full({}, isMax ? 0 : -1, DType::Int64), dtype);
  } else if (isInteger(dtype)) {
    const uint64_t highest = (uint64_t{1} << (8 * itemSize(dtype) - 1)) - 1;
    bound = Tensor::weak(DType::Int64, isMax ? ~highest : highest);
  }
  return full(sum(x, dims, keepDim).shape(), bound, dtype);
}

Tensor largest(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(x, dims, keepDim, true);
}
Tensor smallest(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(x, dims, keepDim, false);
}

Tensor normL1(const Tensor& x, const SomeDims& dims, bool keepDim) { return sum(ops::abs(x), dims, keepDim); }
Tensor normL2(const Tensor& x, const SomeDims& dims, bool keepDim) { return norm(real(x), dims, keepDim, 2); }

Tensor sumOfSquares(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return sum(square(widen(x)), dims, keepDim);
}

Tensor logOfSum(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return ops::log(sum(real(x), dims, keepDim));
}

Tensor logOfSumOfExps(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return logSumExp(real(x), dims, keepDim);
}

constexpr const char* kAttributes = "axes keepdims noop_with_empty_axes";

SMOLDER_OPERATORS(kReductions) = {
    {"ReduceSum", reducing<sum>, kAttributes, kKeepsDType},
    {"ReduceMean", reducing<average>, kAttributes, kKeepsDType},
    {"ReduceProd", reducing<prod>, kAttributes, kKeepsDType},
    {"ReduceMax", reducing<largest>, kAttributes, kKeepsDType},
    {"ReduceMin", reducing<smallest>, kAttributes, kKeepsDType},
    {"ReduceL1", reducing<normL1>, kAttributes, kKeepsDType},
    {"ReduceL2", reducing<normL2>, kAttributes, kKeepsDType},
    {"ReduceSumSquare", reducing<sumOfSquares>, kAttributes, kKeepsDType},
    {"ReduceLogSum", reducing<logOfSum>, kAttributes, kKeepsDType},
    {"ReduceLogSumExp", reducing<logOfSumOfExps>, kAttributes, kKeepsDType},
};

}  // namespace
}  // namespace smolder::onnx
