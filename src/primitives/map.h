// Runs an elementwise kernel over tensors: broadcasts them, and gives the result their memory order.
// Nothing here is recorded for gradients.
#pragma once

#include "kernels/elementwise/map.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::MapOp;
using kernels::MapParams;

/// The inputs take the values that they have in `dtype`, which is also the result's unless the op gives bool.
/// A dtype that the op has no kernel for is a DTypeError.
Tensor map(const MapOp& op, DType dtype, const Tensor& x, const MapParams& params = {});
Tensor map2(const MapOp& op, DType dtype, const Tensor& a, const Tensor& b, const MapParams& params = {});
Tensor map3(const MapOp& op, DType dtype, const Tensor& a, const Tensor& b, const Tensor& c,
            const MapParams& params = {});
Tensor mapAll(const MapOp& op, DType dtype, const Tensor* const* inputs, int count,
              const MapParams& params = {});

/// Writes `source`, broadcast and converted, into a view of a tensor that is still being made.
void fill(const Tensor& target, const Tensor& source);

/// A dense copy in `dtype`, in the same memory order. A weak scalar that does not fit is a DTypeError.
Tensor converted(const Tensor& x, DType dtype);

}  // namespace smolder::ops
