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

/// Stricter than `isRowMajor`: also the strides that no element uses are those of `Layout::rowMajor`.
bool isCanonical(const Layout& layout) {
  for (int dim = layout.shape.size() - 1, stride = 1; dim >= 0; stride *= layout.shape[dim--]) {
    if (layout.strides[dim] != stride) return false;
  }
  return layout.offset == 0;
}

/// The result has the inputs' broadcast shape, and lies in memory as the first one that has all of its
/// elements does.
Descriptor resultOf(const Tensor* const* inputs, int count, DType dtype) {
  const Descriptor& first = inputs[0]->descriptor();
  Descriptor result{dtype, false, first.size, first.layout};
  Dims& shape = result.layout.shape;
  bool isAsFirst = isCanonical(first.layout);
  for (int k = 1; k < count; ++k) {
    if (inputs[k]->rank() == 0 || inputs[k]->shape() == shape) continue;
    shape = broadcastShapes(shape, inputs[k]->shape());
    isAsFirst &= shape == first.layout.shape;
  }
  if (isAsFirst) return result;

  result.size = elementCount(shape);
  const Layout* model = nullptr;
  for (int k = 0; k < count && model == nullptr; ++k) {
    const Layout& layout = inputs[k]->layout();
    if (layout.shape == shape && (layout.isRowMajor() || !layout.strides.contains(0))) model = &layout;
  }
  result.layout = model == nullptr || model->isRowMajor() ? Layout::rowMajor(shape)
                                                          : Layout::dense(shape, model->memoryOrder());
  return result;
}

Tensor allocated(const Descriptor& result) {
  return {result, Storage::make(static_cast<uint64_t>(result.size) * itemSize(result.dtype))};
}

void requireFits(const Tensor& x, DType dtype) {
  if (!x.isWeak() || fitsIn(x, dtype)) return;
  fail(Fault::DType, "{} cannot hold {}; use a dtype that can", dtype, x.item());
}

/// Whether each input has one element, or is row-major in `dtype` with all `size` of them.
bool suitsOneCall(const Tensor* const* inputs, int count, DType dtype, int size) {
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *inputs[k];
    if (x.size() != 1 && (x.size() != size || x.dtype() != dtype || !x.layout().isRowMajor())) return false;
  }
  return true;
}

/// One call of the kernel, for a result of few elements and inputs that suit it.
Tensor runDirectly(kernels::MapKernel kernel, DType dtype, const Descriptor& result,
                   const Tensor* const* inputs, int count, const MapParams& params) {
  Tensor out = allocated(result);
  const void* in[kMaxOperands];
  kernels::TileBuffer<kFewElements> repeated[kMaxOperands - 1];
  for (int k = 0; k < count; ++k) {
    const Tensor& x = *inputs[k];
    in[k] = x.data();
    if (x.size() == result.size && x.dtype() == dtype) continue;
    requireFits(x, dtype);
    kernels::repeatElement(repeated[k].bytes, dtype, in[k], x.dtype(), result.size);
    in[k] = repeated[k].bytes;
  }
  kernel(out.storage().data(), in, result.size, params);
  return out;
}

/// Runs the driver, now or later.
Tensor drive(const MapOp* op, DType computeType, const Descriptor& result, const Tensor* const* inputs,
             int count, const MapParams& params) {
  const bool isCopy = op == nullptr && computeType == result.dtype;
  if (mayDefer(result.size) && !isCopy) {
    if (Tensor later = deferMap(op, computeType, result, inputs, count, params)) return later;
  }
  Strided operands[kMaxOperands];
  for (int k = 0; k < count; ++k) operands[k + 1] = spread(*inputs[k], result.layout.shape);
  Tensor out = allocated(result);
  operands[0] = out.strided();
  kernels::map(op, computeType, result.layout.shape, operands, count + 1, params);
  return out;
}

}  // namespace

Tensor mapAll(const MapOp& op, DType dtype, const Tensor* const* inputs, int count, const MapParams& params) {
  const DType computeType = op.computeType(dtype);
  const kernels::MapKernel kernel = op.kernelFor(computeType);
  if (kernel == nullptr) fail(Fault::DType, "{} is not supported; convert the tensor with cast()", dtype);

  const Descriptor result = resultOf(inputs, count, op.givesBool ? DType::Bool : dtype);
  if (computeType == dtype && result.size <= kFewElements && !mayDefer(result.size) &&
      suitsOneCall(inputs, count, dtype, result.size))
    return runDirectly(kernel, dtype, result, inputs, count, params);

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
  return drive(&op, computeType, result, operands, count, params);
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
  const Descriptor result = resultOf(inputs, 1, dtype);
  if (x.size() > kFewElements || !x.layout().isRowMajor())
    return drive(nullptr, x.dtype(), result, inputs, 1, {});
  Tensor out = allocated(result);
  kernels::convert(out.data(), dtype, x.data(), x.dtype(), x.size());
  return out;
}

}  // namespace smolder::ops
