#include "primitives/rows.h"

#include "primitives/views.h"

namespace smolder::ops {

AsRows::AsRows(const Tensor& x, int dim) : shape_(x.shape()), rows_{x.dtype(), 1, 1} {
  if (x.rank() == 0) return;
  for (const int other : x.layout().memoryOrder()) {
    if (other != dim) order_.push(other);
  }
  order_.push(dim);
  rows_.length = shape_[dim];
  rows_.count = x.size() == 0 ? 0 : x.size() / rows_.length;
}

Tensor AsRows::arranged(const Tensor& tensor) const { return denseIn(tensor, order_); }

Tensor AsRows::empty() const { return Tensor::empty(shape_, rows_.dtype, order_); }

}  // namespace smolder::ops
