#include "ops/reduce/skip_nan.h"

#include <cmath>

#include "ops/elementwise/compare.h"
#include "ops/elementwise/special.h"
#include "ops/terms.h"

namespace smolder::ops {
namespace {

Term withNanAs(Term x, double value) { return term(nanToNum, x, value, INFINITY, -INFINITY); }

Tensor nanExtreme(const Tensor& x, const SomeDims& dims, bool keepDim, bool isMax) {
  const Terms scope;
  const double worst = isMax ? -INFINITY : INFINITY;
  using kernels::Reduction;
  const Term best = widened(x.dtype()) == DType::Float32
                        ? term(extreme, isMax ? Reduction::NanMax : Reduction::NanMin, x, dims, keepDim)
                        : term(isMax ? max : min, withNanAs(x, worst), dims, keepDim);
  if (!hasAny(term(eq, best, number(worst)))) return best;
  return either(term(all, term(isNan, x), dims, keepDim), number(NAN), best);
}

}  // namespace

Tensor nanSum(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Terms scope;
  return term(sum, withNanAs(x, 0), dims, keepDim);
}

Tensor nanMean(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Terms scope;
  const Term totals = term(nanSum, Term(x).widened(), dims, keepDim);
  return over(totals, term(sum, term(eq, x, x), dims, keepDim)).as(floating(x.dtype()));
}

Tensor nanMax(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return nanExtreme(x, dims, keepDim, true);
}
Tensor nanMin(const Tensor& x, const SomeDims& dims, bool keepDim) {
  return nanExtreme(x, dims, keepDim, false);
}

}  // namespace smolder::ops
