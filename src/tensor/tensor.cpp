#include "tensor/tensor.h"

#include <bit>
#include <utility>

#include "kernels/convert.h"

namespace smolder {
namespace {

Tensor allocated(const Layout& layout, DType dtype) {
  const int size = elementCount(layout.shape);
  return {{dtype, false, size, layout}, Storage::make(static_cast<uint64_t>(size) * itemSize(dtype))};
}

}  // namespace

TensorBody::TensorBody(const Descriptor& descriptor, Ref<Storage> storage)
    : descriptor(descriptor), storage(std::move(storage)) {}

Tensor::Tensor(double value) : Tensor(weak(DType::Float64, std::bit_cast<uint64_t>(value))) {}

Tensor::Tensor(const Descriptor& descriptor, Ref<Storage> storage)
    : body_(Ref<TensorBody>::adopt(new TensorBody(descriptor, std::move(storage)))) {}

Tensor Tensor::empty(const Dims& shape, DType dtype) { return allocated(Layout::rowMajor(shape), dtype); }

Tensor Tensor::empty(const Dims& shape, DType dtype, const Dims& order) {
  return allocated(Layout::dense(shape, order), dtype);
}

Tensor Tensor::weak(DType dtype, uint64_t bits) {
  Tensor scalar({dtype, true, 1, {}}, Storage::make(sizeof bits));
  *scalar.data<uint64_t>() = bits;
  return scalar;
}

void* Tensor::firstElement() const {
  return kernels::advance(storage().data(), layout().offset, itemSize(dtype()));
}

kernels::Strided Tensor::strided() const { return {data(), dtype(), strides()}; }

double Tensor::item() const {
  double value = 0;
  if (dtype() == DType::Float64) return *data<double>();
  kernels::convert(&value, DType::Float64, data(), dtype(), 1);
  return value;
}

Tensor Tensor::view(const Layout& layout) const {
  Descriptor changed = descriptor();
  changed.layout = layout;
  changed.size = elementCount(layout.shape);
  changed.isWeak = changed.isWeak && layout.shape.empty();
  return {changed, body_->storage};
}

Tensor Tensor::view(const Layout& layout, int groupDim) const {
  Tensor changed = view(layout);
  changed.body_->descriptor.scheme.dim = static_cast<int8_t>(groupDim);
  return changed;
}

}  // namespace smolder
