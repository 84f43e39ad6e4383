#include "ops/elementwise/cast.h"

#include "autodiff/record.h"
#include "ops/quant/quantize.h"
#include "primitives/map.h"

namespace smolder::ops {

Tensor cast(const Tensor& x, DType dtype) {
  if (!x || (x.dtype() == dtype && !x.isWeak())) return x;
  if (isQuantized(x.dtype())) return cast(dequantize(x), dtype);
  return record(converted(x, dtype)).wrt(x);
}

Tensor contiguous(const Tensor& x) {
  if (x.layout().isRowMajor() || isGrouped(x)) return x;
  if (isPerTensor(x)) return record(withCodes(x, intRepr(x))).wrt(x);
  return inOrder(x, Dims::upTo(x.rank()));
}

Tensor inOrder(const Tensor& x, const Dims& order) {
  if (x.layout().permuted(order).isRowMajor()) return x;
  Tensor copy = Tensor::empty(x.shape(), x.dtype(), order);
  fill(copy, x);
  return record(std::move(copy)).wrt(x);
}

Tensor clone(const Tensor& x) {
  if (isQuantized(x.dtype())) return contiguous(x);
  return record(converted(x, x.dtype())).wrt(x);
}

Tensor detach(const Tensor& x) { return x.detached(); }

}  // namespace smolder::ops
