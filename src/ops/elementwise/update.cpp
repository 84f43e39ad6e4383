#include "ops/elementwise/update.h"

#include "ops/elementwise/cast.h"
#include "ops/terms.h"

namespace smolder::ops {

using kernels::kUpdateArrays;

Tensors update(kernels::UpdateRule rule, const Tensor& gradient, const Tensors& arrays,
               kernels::UpdateFactors factors) {
  const Terms scope;
  const Tensor& parameter = arrays[static_cast<int>(kernels::UpdateArray::Parameter)];
  const DType dtype = widened(parameter.dtype());
  const auto elementsOf = [dtype](Term x) { return term(contiguous, x.detached().as(dtype))->data(); };
  const void* before[kUpdateArrays] = {};
  void* after[kUpdateArrays] = {};
  Tensors outputs;
  for (int k = 0; k < kUpdateArrays; ++k) {
    if (!arrays[k]) continue;
    before[k] = elementsOf(arrays[k]);
    outputs.push_back(unwritten(parameter.shape(), dtype));
    after[k] = outputs.back().data();
  }
  kernels::update(rule, dtype, parameter.size(), elementsOf(gradient), before, after, factors);
  return outputs;
}

}  // namespace smolder::ops
