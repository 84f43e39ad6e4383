#include "ops/reduce/reduce.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/halves.h"
#include "ops/reduce/finish.h"
#include "ops/shape/layout.h"
#include "ops/sort/order.h"
#include "ops/terms.h"

namespace smolder::ops {
namespace {

DType sumType(DType dtype) { return isFloat(dtype) ? dtype : DType::Int64; }

Tensor truth(Reduction reduction, const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const Tensor totals = totalsOf(reduction, x, over);
  return finish(over, cast(gt(totals, 0.0), x.dtype() == DType::Uint8 ? DType::Uint8 : DType::Bool), keepDim);
}

/// For each element, the product of the others that it is reduced with. It never divides, so zeros are safe.
Tensor productOfOthers(const Tensor& x, const Dims& dims) {
  const Terms scope;
  if (dims.empty()) return term(full, {}, number(1), x.dtype());
  const int dim = dims.back();
  const Dims last = {dim};
  const Term after = term(flip, term(productBefore, term(flip, x, last), dim), last);
  return times(times(term(productBefore, x, dim), after),
               term(productOfOthers, term(prod, x, last, true), dims.slice(0, dims.size() - 1)));
}

}  // namespace

Tensor sum(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  return finish(over, record(cast(totalsOf(Reduction::Sum, x, over), sumType(x.dtype()))).wrt(x), keepDim);
}

Tensor mean(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const double count = over.count;
  const bool mayWrap = widened(x.dtype()) > DType::Int32 && isInteger(x.dtype());
  const Tensor totals =
      cast(totalsOf(Reduction::Sum, mayWrap ? cast(x, DType::Float64) : x, over), DType::Float64);
  const auto spread = [count](Grad g) { return div(g, count); };
  return finish(over, record(cast(div(totals, count), floating(x.dtype()))).wrt(x, spread), keepDim);
}

Tensor extreme(Reduction reduction, const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  if (over.count == 0)
    fail(Fault::Shape, "there is nothing to pick from in dims {} of shape {}", over.dims, x.shape());
  return finish(over, sharedAmongTies(cast(totalsOf(reduction, x, over), x.dtype()), x, over.dims), keepDim);
}

Tensor max(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(Reduction::Max, x, dims, keepDim);
}
Tensor min(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return extreme(Reduction::Min, x, dims, keepDim);
}

Tensor prod(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const auto rule = [x, dims = over.dims](Grad g) { return mul(g, productOfOthers(widen(x), dims)); };
  return finish(over, record(cast(totalsOf(Reduction::Product, x, over), sumType(x.dtype()))).wrt(x, rule),
                keepDim);
}

Tensor any(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return truth(Reduction::Any, x, dims, keepDim);
}
Tensor all(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return truth(Reduction::All, x, dims, keepDim);
}

bool hasAny(const Tensor& mask) { return any(mask, {}, false).item() != 0; }

Tensor sharedAmongTies(Tensor picked, const Tensor& x, const Dims& dims) {
  return record(std::move(picked)).wrt(x, [x, dims](Grad g, const Tensor& y) {
    const Tensor isTie = eq(x, y);
    return mul(div(g, cast(sum(isTie, dims, true), g.dtype())), isTie);
  });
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
