#include "ops/cast.h"

#include "autodiff/record.h"
#include "ops/map.h"

namespace smolder::ops {

Tensor cast(const Tensor& x, DType dtype) {
  if (!x || (x.dtype() == dtype && !x.isWeak())) return x;
  return record(converted(x, dtype)).wrt(x);
}

Tensor contiguous(const Tensor& x) { return x.layout().isRowMajor() ? x : inOrder(x, Dims::upTo(x.rank())); }

Tensor inOrder(const Tensor& x, const Dims& order) {
  if (x.layout().permuted(order).isRowMajor()) return x;
  Tensor copy = Tensor::empty(x.shape(), x.dtype(), order);
  fill(copy, x);
  return record(std::move(copy)).wrt(x);
}

Tensor detach(const Tensor& x) { return x.detached(); }

}  // namespace smolder::ops
