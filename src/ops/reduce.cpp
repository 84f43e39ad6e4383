#include "ops/reduce.h"

#include "autodiff/record.h"
#include "kernels/reduce.h"
#include "ops/arithmetic.h"
#include "ops/cast.h"
#include "ops/compare.h"
#include "ops/layout.h"

namespace smolder::ops {
namespace {

using kernels::Reduction;

/// The dims of a reduction, checked, and the shapes that follow from them.
struct Reducing {
  Reducing(const Tensor& x, const SomeDims& asked) : dims(dimsOrAll(x, asked)), kept(x.shape()) {
    for (int dim = 0; dim < x.rank(); ++dim) {
      if (dims.contains(dim)) {
        count *= kept[dim];
        kept[dim] = 1;
      } else {
        dropped.push(kept[dim]);
      }
    }
  }

  /// A result that still has the reduced dims, as the caller wants it.
  Tensor finish(const Tensor& result, bool keepDim) const {
    return keepDim ? result : reshape(result, dropped);
  }

  Dims dims;
  Dims kept;
  Dims dropped;
  int count = 1;
};

/// With the reduced dims kept, in the reduction's own dtype, and not recorded.
Tensor totalsOf(Reduction reduction, const Tensor& x, const Reducing& over) {
  Tensor totals =
      Tensor::empty(over.kept, kernels::totalType(reduction, x.dtype()), x.layout().memoryOrder());
  kernels::Strided spread = totals.strided();
  for (const int dim : over.dims) spread.strides[dim] = 0;
  kernels::reduce(reduction, x.shape(), spread, totals.size(), x.strided());
  return totals;
}

DType sumType(DType dtype) { return isFloat(dtype) ? dtype : DType::Int64; }

Tensor extreme(Reduction reduction, const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  if (over.count == 0)
    fail(Fault::Shape, "there is nothing to pick from in dims {} of shape {}", over.dims, x.shape());
  const auto shareAmongTies = [x, dims = over.dims](Grad g, const Tensor& y) {
    const Tensor isTie = eq(x, y);
    return mul(div(g, cast(sum(isTie, dims, true), widened(g.dtype()))), isTie);
  };
  return over.finish(record(cast(totalsOf(reduction, x, over), x.dtype())).wrt(x, shareAmongTies), keepDim);
}

}  // namespace

Tensor sum(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  return over.finish(record(cast(totalsOf(Reduction::Sum, x, over), sumType(x.dtype()))).wrt(x), keepDim);
}

Tensor mean(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const double count = over.count;
  const bool mayWrap = widened(x.dtype()) > DType::Int32 && isInteger(x.dtype());
  const Tensor totals =
      cast(totalsOf(Reduction::Sum, mayWrap ? cast(x, DType::Float64) : x, over), DType::Float64);
  const auto spread = [count](Grad g) { return div(cast(g, widened(g.dtype())), count); };
  return over.finish(record(cast(div(totals, count), floating(x.dtype()))).wrt(x, spread), keepDim);
}

Tensor max(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(Reduction::Max, x, dims, keepDim);
}
Tensor min(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(Reduction::Min, x, dims, keepDim);
}

Tensor sumToShape(const Tensor& x, const Dims& shape) {
  const int added = x.rank() - shape.size();
  Dims dims;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (x.shape()[dim] != (dim < added ? 1 : shape[dim - added])) dims.push(dim);
  }
  return reshape(dims.empty() ? x : sum(x, dims, true), shape);
}

}  // namespace smolder::ops
