#include "primitives/reducing.h"

#include "tensor/checks.h"

namespace smolder::ops {

Reducing::Reducing(const Tensor& x, const std::optional<Dims>& asked)
    : dims(dimsOrAll(x, asked)), kept(x.shape()) {
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (dims.contains(dim)) {
      count *= kept[dim];
      kept[dim] = 1;
    } else {
      dropped.push(kept[dim]);
    }
  }
}

Tensor totalsOf(Reduction reduction, const Tensor& x, const Reducing& over) {
  Tensor totals =
      Tensor::empty(over.kept, kernels::totalType(reduction, x.dtype()), x.layout().memoryOrder());
  kernels::Strided spread = totals.strided();
  for (const int dim : over.dims) spread.strides[dim] = 0;
  kernels::reduce(reduction, x.shape(), spread, totals.size(), x.strided());
  return totals;
}

}  // namespace smolder::ops
