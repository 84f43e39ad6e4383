#include "ops/reduce/statistics.h"

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "ops/reduce/finish.h"
#include "ops/terms.h"

namespace smolder::ops {
namespace {

Tensor inComputeType(const Tensor& x) { return cast(x, widened(floating(x.dtype()))); }

Tensor centered(const Tensor& x, const Dims& dims) { return sub(x, mean(x, dims, true)); }

/// In float64. Subtracting the mean first keeps the digits, and the second term removes the mean's rounding.
Tensor wideVariance(const Tensor& x, const Reducing& over, double degrees) {
  const Tensor deviations = centered(x.detached(), over.dims);
  const Tensor drift = totalsOf(Reduction::Sum, deviations, over);
  const Tensor squares =
      sub(totalsOf(Reduction::SumOfSquares, deviations, over), div(mul(drift, drift), over.count));
  return div(abs(squares), degrees);
}

Tensor wideNorm(const Tensor& x, const Reducing& over, double p) {
  const auto total = [&](const Tensor& terms) { return sum(terms, over.dims, true); };
  if (p == 0) return total(ne(x, 0.0));
  if (p == 1) return total(abs(x));
  if (std::isinf(p)) return (p > 0 ? max : min)(abs(x), over.dims, true);
  if (p == 2) {
    return record(sqrt(totalsOf(Reduction::SumOfSquares, x, over))).wrt(x, [x](Grad g, const Tensor& y) {
      return mul(x, cast(overLength(g, y), x.dtype()));
    });
  }
  const Terms scope;
  const Term powers = term(pow, term(abs, Term(x).detached()), number(p));
  const auto rule = [x, p](Grad g, const Tensor& y) -> Tensor {
    const Terms scope;
    const Term isFlat = either(term(eq, y, number(0)), term(eq, y, y), term(eq, x, number(0)));
    const Term shares = either(isFlat, number(1), term(overLength, term(abs, x), y));
    return either(isFlat, number(0), times(times(g, term(sign, x)), term(pow, shares, number(p - 1))));
  };
  return record(term(pow, term(sum, powers, over.dims, true), number(1 / p))).wrt(x, rule);
}

}  // namespace

Tensor overLength(const Tensor& g, const Tensor& y) {
  const Terms scope;
  const Term isZero = term(eq, y, number(0));
  return either(isZero, number(0), over(g, either(isZero, number(1), y)));
}

Tensor variance(const Tensor& x, const SomeDims& dims, bool keepDim, double correction) {
  const Reducing over(x, dims);
  const Tensor wide = inComputeType(x);
  const double degrees = std::max(0.0, over.count - correction);
  const auto rule = [wide, dims = over.dims, degrees](Grad g) {
    return mul(centered(wide, dims), mul(g, 2 / degrees));
  };
  return finish(over, record(cast(wideVariance(wide, over, degrees), floating(x.dtype()))).wrt(wide, rule),
                keepDim);
}

Tensor standardDeviation(const Tensor& x, const SomeDims& dims, bool keepDim, double correction) {
  const Reducing over(x, dims);
  const Tensor wide = inComputeType(x);
  const double degrees = std::max(0.0, over.count - correction);
  const auto rule = [wide, dims = over.dims, degrees](Grad g, const Tensor& y) {
    return mul(centered(wide, dims), div(overLength(g, y), degrees));
  };
  const Tensor deviation =
      record(cast(sqrt(wideVariance(wide, over, degrees)), wide.dtype())).wrt(wide, rule);
  return finish(over, cast(deviation, floating(x.dtype())), keepDim);
}

Tensor norm(const Tensor& x, const SomeDims& dims, bool keepDim, double p) {
  const Reducing over(x, dims);
  return finish(over, cast(wideNorm(inComputeType(x), over, p), floating(x.dtype())), keepDim);
}

Tensor logSumExp(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const Tensor wide = inComputeType(x);
  const Tensor peak = totalsOf(Reduction::Max, wide, over);
  const Tensor shift = where(eq(abs(peak), INFINITY), 0.0, peak);
  return finish(over, cast(add(log(sum(exp(sub(wide, shift)), over.dims, true)), shift), floating(x.dtype())),
                keepDim);
}

}  // namespace smolder::ops
