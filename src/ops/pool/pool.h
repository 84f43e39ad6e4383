// Pooling over the last `dims` dims. A setting has one value, or one for each of them. `padding` may also
// have two for each: {before, after} of the first dim, then of the next. Those may pass half the window.
#pragma once

#include "tensor/tensor.h"

namespace smolder::ops {

/// The maxima, and with `givesIndices` their positions too.
Tensors maxPool(const Tensor& x, int dims, const Dims& kernel, const Dims& stride, const Dims& padding,
                const Dims& dilation, bool ceilMode, bool givesIndices);
Tensor avgPool(const Tensor& x, int dims, const Dims& kernel, const Dims& stride, const Dims& padding,
               const Dims& dilation, bool ceilMode, bool countsPadding);

Tensor adaptiveMaxPool(const Tensor& x, int dims, const Dims& size);
Tensor adaptiveAvgPool(const Tensor& x, int dims, const Dims& size);

}  // namespace smolder::ops
