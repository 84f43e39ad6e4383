// A tensor: a dtype and a layout over shared storage. Once an op has returned one, it never changes.
#pragma once

#include <vector>

#include "kernels/loop_nest.h"
#include "kernels/quant/scheme.h"
#include "runtime/error.h"
#include "tensor/layout.h"
#include "tensor/storage.h"

namespace smolder {

/// All that a tensor is apart from its storage and its history. The binding reads the first fields in
/// place, and keeps a copy of the whole while the tensor is out of the heap, so it holds no pointers.
struct Descriptor {
  DType dtype;
  /// A number that takes the dtype of the tensors beside it: see tensor/promotion.h.
  bool isWeak;
  int size;
  Layout layout;
  /// All zero unless the dtype is quantized.
  kernels::Scheme scheme = {};
};

struct TensorBody final : Counted {
  TensorBody(const Descriptor& descriptor, Ref<Storage> storage);

  Descriptor descriptor;
  Ref<Storage> storage;
  /// The autodiff node that made it, if any.
  Ref<Counted> history;
};

/// A cheap, shared reference. A default-made one stands for an argument that was left out.
class [[clang::trivial_abi]] Tensor {
 public:
  Tensor() = default;
  /// A weak scalar, so that ops can be written as `mul(x, 0.5)`.
  Tensor(double value);
  Tensor(const Descriptor& descriptor, Ref<Storage> storage);
  explicit Tensor(Ref<TensorBody> body) : body_(static_cast<Ref<TensorBody>&&>(body)) {}

  /// New tensors whose elements are not yet written. `order` lists the dims from the outermost in memory.
  static Tensor empty(const Dims& shape, DType dtype);
  static Tensor empty(const Dims& shape, DType dtype, const Dims& order);
  /// A weak scalar of the dtype bool, int64, uint64 or float64, from its bytes.
  static Tensor weak(DType dtype, uint64_t bits);

  explicit operator bool() const { return static_cast<bool>(body_); }
  TensorBody* body() const { return body_.get(); }
  TensorBody* leak() { return body_.leak(); }
  const Descriptor& descriptor() const { return body_->descriptor; }
  const Layout& layout() const { return descriptor().layout; }
  const Dims& shape() const { return layout().shape; }
  const Dims& strides() const { return layout().strides; }
  DType dtype() const { return descriptor().dtype; }
  const kernels::Scheme& scheme() const { return descriptor().scheme; }
  bool isWeak() const { return descriptor().isWeak; }
  int rank() const { return shape().size(); }
  int size() const { return descriptor().size; }
  Storage& storage() const { return *body_->storage.get(); }

  /// Works the values out now, if they were deferred: see tensor/deferred.h. What reads them does this too.
  void evaluate() const { storage().evaluate(); }
  /// The first element. A quantized tensor is read through ops/quant/quantize.h instead.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(firstElement());
  }
  kernels::Strided strided() const;
  /// The first element as a double.
  double item() const;

  /// The same storage under another layout, with no history.
  Tensor view(const Layout& layout) const;
  /// The same for a quantized tensor whose groups follow `groupDim` of the new layout.
  Tensor view(const Layout& layout, int groupDim) const;
  Tensor detached() const { return view(layout()); }
  /// Whether nothing else can see these elements, so that an op may write over them.
  /// `references` is how many copies of this `Tensor` the caller answers for.
  bool isSoleOwner(int references = 1) const {
    return body_->owners() <= references && storage().owners() == 1;
  }

 private:
  void* firstElement() const;

  Ref<TensorBody> body_;
};

using Tensors = std::vector<Tensor>;

}  // namespace smolder
