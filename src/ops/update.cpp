#include "ops/update.h"

#include "ops/cast.h"

namespace smolder::ops {

using kernels::kUpdateArrays;

Tensors update(kernels::UpdateRule rule, const Tensor& gradient, const Tensors& arrays,
               std::span<const double> factors) {
  const Tensor& parameter = arrays[kernels::kParameter];
  const DType dtype = widened(parameter.dtype());
  const auto dense = [dtype](const Tensor& x) { return contiguous(cast(x.detached(), dtype)); };
  Tensor inputs[kUpdateArrays];
  const void* before[kUpdateArrays] = {};
  void* after[kUpdateArrays] = {};
  Tensors outputs;
  for (int k = 0; k < kUpdateArrays; ++k) {
    if (!arrays[k]) continue;
    inputs[k] = dense(arrays[k]);
    outputs.push_back(Tensor::empty(parameter.shape(), dtype));
    before[k] = inputs[k].data();
    after[k] = outputs.back().data();
  }
  kernels::update(rule, dtype, parameter.size(), dense(gradient).data(), before, after,
                  *reinterpret_cast<const kernels::UpdateFactors*>(factors.data()));
  outputs[0] = cast(outputs[0], parameter.dtype());
  return outputs;
}

}  // namespace smolder::ops
