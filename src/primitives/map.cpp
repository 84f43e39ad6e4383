#include "primitives/map.h"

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

void requireFits(const Tensor& x, DType dtype) {
  if (!x.isWeak() || fitsIn(x, dtype)) return;
  fail(Fault::DType, "{} cannot hold {}; use a dtype that can", dtype, x.item());
}

/// One call of the kernel, if the inputs are small, and each is row-major in `dtype` or has one element.
bool runsDirectly(kernels::MapKernel kernel, DType dtype, const Tensor& out, const Tensor* const* inputs,
                  int count, const MapParams& params) {
  const int size = out.size();
  if (size > kFewElements) return false;
  const void* in[kMaxOperands];
  kernels::TileBuffer<kFewElements> repeated[kMaxOperands - 1];
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *inputs[k];
    if (x.size() == size && x.dtype() == dtype && x.layout().isRowMajor()) {
      in[k] = x.data();
      continue;
    }
    if (x.size() != 1) return false;
    requireFits(x, dtype);
    in[k] = repeated[k].bytes;
    kernels::repeatElement(repeated[k].bytes, dtype, x.data(), x.dtype(), size);
  }
  kernel(out.data(), in, size, params);
  return true;
}

}  // namespace

Tensor mapAll(const MapOp& op, DType dtype, const Tensor* const* inputs, int count, const MapParams& params) {
  const DType computeType = op.computeType(dtype);
  const kernels::MapKernel kernel = op.kernelFor(computeType);
  if (kernel == nullptr) fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);

  Dims shape = inputs[0]->shape();
  for (int k = 1; k < count; ++k) {
    if (inputs[k]->rank() > 0 && inputs[k]->shape() != shape)
      shape = broadcastShapes(shape, inputs[k]->shape());
  }
  Tensor out = emptyLike(inputs, count, shape, op.givesBool ? DType::Bool : dtype);
  if (computeType == dtype && runsDirectly(kernel, dtype, out, inputs, count, params)) return out;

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
  requireFits(x, dtype);
  const Tensor* const inputs[] = {&x};
  Tensor out = emptyLike(inputs, 1, x.shape(), dtype);
  if (x.size() <= kFewElements && x.layout().isRowMajor()) {
    kernels::convert(out.data(), dtype, x.data(), x.dtype(), x.size());
  } else {
    const Strided operands[] = {out.strided(), x.strided()};
    kernels::map(nullptr, x.dtype(), x.shape(), operands, 2, {});
  }
  return out;
}

}  // namespace smolder::ops
