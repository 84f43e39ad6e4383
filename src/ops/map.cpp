#include "ops/map.h"

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using kernels::kMaxOperands;
using kernels::Strided;

/// Below this many elements, the driver's set-up would cost more than the work.
constexpr int kFewElements = 2048;

Strided spread(const Tensor& x, const Dims& shape) {
  return {x.data(), x.dtype(), x.shape() == shape ? x.strides() : x.layout().expanded(shape).strides};
}

/// The result lies in memory as the first input that has all of its elements does.
Tensor emptyLike(const Tensor* const* inputs, int count, const Dims& shape, DType dtype) {
  for (int k = 0; k < count; ++k) {
    const Layout& layout = inputs[k]->layout();
    if (layout.shape != shape) continue;
    if (layout.isRowMajor()) break;
    if (!layout.strides.contains(0)) return Tensor::empty(shape, dtype, layout.memoryOrder());
  }
  return Tensor::empty(shape, dtype);
}

}  // namespace

Tensor mapAll(const MapOp& op, DType dtype, const Tensor* const* inputs, int count, const MapParams& params) {
  const DType computeType = op.computeType(dtype);
  const kernels::MapKernel kernel = op.kernelFor(computeType);
  if (kernel == nullptr) fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);

  Dims shape = inputs[0]->shape();
  bool isPlain = computeType == dtype && inputs[0]->size() <= kFewElements;
  for (int k = 0; k < count; ++k) {
    const bool isSameShape = inputs[k]->shape() == shape;
    if (!isSameShape) shape = broadcastShapes(shape, inputs[k]->shape());
    isPlain = isPlain && isSameShape && inputs[k]->dtype() == dtype && inputs[k]->layout().isRowMajor();
  }
  Tensor out = emptyLike(inputs, count, shape, op.givesBool ? DType::Bool : dtype);
  if (isPlain) {
    const void* in[kMaxOperands];
    for (int k = 0; k < count; ++k) in[k] = inputs[k]->data();
    kernel(out.data(), in, out.size(), params);
    return out;
  }

  Tensor rounded[kMaxOperands - 1];
  Strided operands[kMaxOperands];
  operands[0] = out.strided();
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *inputs[k];
    // The driver goes straight to the compute dtype, and would miss a narrow dtype's rounding.
    const bool convertsFirst = x.dtype() != dtype && (x.isWeak() || computeType != dtype);
    if (convertsFirst) rounded[k] = converted(x, dtype);
    operands[k + 1] = spread(convertsFirst ? rounded[k] : x, shape);
  }
  kernels::map(&op, computeType, shape, operands, count + 1, params);
  return out;
}

Tensor map(const MapOp& op, DType dtype, const Tensor& x, const MapParams& params) {
  const Tensor* const inputs[] = {&x};
  return mapAll(op, dtype, inputs, 1, params);
}

Tensor map2(const MapOp& op, DType dtype, const Tensor& a, const Tensor& b, const MapParams& params) {
  const Tensor* const inputs[] = {&a, &b};
  return mapAll(op, dtype, inputs, 2, params);
}

Tensor map3(const MapOp& op, DType dtype, const Tensor& a, const Tensor& b, const Tensor& c,
            const MapParams& params) {
  const Tensor* const inputs[] = {&a, &b, &c};
  return mapAll(op, dtype, inputs, 3, params);
}

void fill(const Tensor& target, const Tensor& source) {
  const Tensor same = source.dtype() == target.dtype() ? source : converted(source, target.dtype());
  kernels::copy(target.shape(), target.strided(), spread(same, target.shape()));
}

Tensor converted(const Tensor& x, DType dtype) {
  if (x.isWeak() && !fitsIn(x, dtype)) {
    fail(Fault::DType, "{} cannot hold {}; use a dtype that can", dtype, x.item());
  }
  const Tensor* const inputs[] = {&x};
  Tensor out = emptyLike(inputs, 1, x.shape(), dtype);
  if (x.size() == 1) {
    kernels::convert(out.data(), dtype, x.data(), x.dtype(), 1);
  } else {
    const Strided operands[] = {out.strided(), x.strided()};
    kernels::map(nullptr, x.dtype(), x.shape(), operands, 2, {});
  }
  return out;
}

}  // namespace smolder::ops
