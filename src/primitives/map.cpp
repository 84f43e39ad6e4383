#include "primitives/map.h"

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "primitives/fusion.h"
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
Descriptor resultLike(const Tensor* const* inputs, int count, const Dims& shape, DType dtype) {
  const int size = elementCount(shape);
  for (int k = 0; k < count; ++k) {
    const Layout& layout = inputs[k]->layout();
    if (layout.shape != shape) continue;
    if (layout.isRowMajor()) break;
    if (!layout.strides.contains(0)) return {dtype, false, size, Layout::dense(shape, layout.memoryOrder())};
  }
  return {dtype, false, size, Layout::rowMajor(shape)};
}

Tensor allocated(const Descriptor& result) {
  return {result, Storage::make(static_cast<uint64_t>(result.size) * itemSize(result.dtype))};
}

void requireFits(const Tensor& x, DType dtype) {
  if (!x.isWeak() || fitsIn(x, dtype)) return;
  fail(Fault::DType, "{} cannot hold {}; use a dtype that can", dtype, x.item());
}

/// One call of the kernel, if each input is row-major in `dtype` or has one element. `out` has few elements.
bool runsDirectly(kernels::MapKernel kernel, DType dtype, const Tensor& out, const Tensor* const* inputs,
                  int count, const MapParams& params) {
  const int size = out.size();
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

/// Whether the first input's descriptor also describes the result, so that a small op need not work one out.
bool describesResult(const Tensor* const* inputs, int count, DType dtype) {
  const Descriptor& first = inputs[0]->descriptor();
  const Layout& layout = first.layout;
  if (first.dtype != dtype || first.isWeak || layout.offset != 0 || first.size > kFewElements) return false;
  for (int dim = layout.shape.size() - 1, stride = 1; dim >= 0; stride *= layout.shape[dim--]) {
    if (layout.strides[dim] != stride) return false;
  }
  for (int k = 1; k < count; ++k) {
    if (inputs[k]->rank() > 0 && inputs[k]->shape() != layout.shape) return false;
  }
  return true;
}

/// Runs the driver, now or later. `out` is missing, unless it has been allocated already.
Tensor drive(const MapOp* op, DType computeType, const Descriptor& result, Tensor out,
             const Tensor* const* inputs, int count, const MapParams& params) {
  const bool isCopy = op == nullptr && computeType == result.dtype;
  if (mayDefer(result.size) && !isCopy) {
    if (Tensor later = deferMap(op, computeType, result, inputs, count, params)) return later;
  }
  Strided operands[kMaxOperands];
  for (int k = 0; k < count; ++k) operands[k + 1] = spread(*inputs[k], result.layout.shape);
  if (!out) out = allocated(result);
  operands[0] = out.strided();
  kernels::map(op, computeType, result.layout.shape, operands, count + 1, params);
  return out;
}

}  // namespace

Tensor mapAll(const MapOp& op, DType dtype, const Tensor* const* inputs, int count, const MapParams& params) {
  const DType computeType = op.computeType(dtype);
  const kernels::MapKernel kernel = op.kernelFor(computeType);
  if (kernel == nullptr) fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);

  if (computeType == dtype && !op.givesBool && describesResult(inputs, count, dtype) &&
      !mayDefer(inputs[0]->size())) {
    Tensor out = allocated(inputs[0]->descriptor());
    if (runsDirectly(kernel, dtype, out, inputs, count, params)) return out;
  }

  Dims shape = inputs[0]->shape();
  for (int k = 1; k < count; ++k) {
    if (inputs[k]->rank() > 0 && inputs[k]->shape() != shape)
      shape = broadcastShapes(shape, inputs[k]->shape());
  }
  const Descriptor result = resultLike(inputs, count, shape, op.givesBool ? DType::Bool : dtype);
  Tensor out;
  if (computeType == dtype && result.size <= kFewElements && !mayDefer(result.size)) {
    out = allocated(result);
    if (runsDirectly(kernel, dtype, out, inputs, count, params)) return out;
  }

  // The driver goes straight to the compute dtype. That is right for arithmetic on half floats, which rounds
  // only its result, but would miss the wrapping of narrow integers, and the rounding that lets a half equal
  // 0.1.
  const DType inputType = isHalf(dtype) && !op.givesBool ? computeType : dtype;
  Tensor rounded[kMaxOperands - 1];
  const Tensor* operands[kMaxOperands - 1];
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *inputs[k];
    const bool convertsFirst = x.dtype() != inputType && (x.isWeak() || computeType != inputType);
    if (convertsFirst) rounded[k] = converted(x, inputType);
    operands[k] = convertsFirst ? &rounded[k] : &x;
  }
  return drive(&op, computeType, result, std::move(out), operands, count, params);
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
  const Descriptor result = resultLike(inputs, 1, x.shape(), dtype);
  if (x.size() > kFewElements || !x.layout().isRowMajor())
    return drive(nullptr, x.dtype(), result, {}, inputs, 1, {});
  Tensor out = allocated(result);
  kernels::convert(out.data(), dtype, x.data(), x.dtype(), x.size());
  return out;
}

}  // namespace smolder::ops
