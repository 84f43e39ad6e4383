#include "ops/create.h"

#include "ops/map.h"

namespace smolder::ops {

Tensor full(const Dims& shape, const Tensor& value, DType dtype) {
  const Tensor element = converted(value, dtype);
  Tensor out = Tensor::empty(shape, dtype);
  fill(out, element);
  return out;
}

Tensor zeros(const Dims& shape, DType dtype) { return full(shape, 0.0, dtype); }

}  // namespace smolder::ops
