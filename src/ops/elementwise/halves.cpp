#include "ops/elementwise/halves.h"

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"

namespace smolder::ops {

Tensor widen(const Tensor& x) { return x && isHalf(x.dtype()) ? cast(x, DType::Float32) : x; }

bool isTrackedHalf(const Tensor& x) { return isTracked(x) && isHalf(x.dtype()); }

}  // namespace smolder::ops
