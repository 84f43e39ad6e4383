#include "ops/reduce/statistics.h"

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/math.h"
#include "primitives/reducing.h"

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
  return record(pow(total(pow(abs(x.detached()), p)), 1 / p)).wrt(x, [x, p](Grad g, const Tensor& y) {
    const Tensor isFlat = where(eq(y, 0.0), eq(y, y), eq(x, 0.0));
    return where(isFlat, 0.0, mul(mul(g, sign(x)), pow(where(isFlat, 1.0, overLength(abs(x), y)), p - 1)));
  });
}

}  // namespace

Tensor overLength(const Tensor& g, const Tensor& y) {
  const Tensor isZero = eq(y, 0.0);
  return where(isZero, 0.0, div(g, where(isZero, 1.0, y)));
}

Tensor variance(const Tensor& x, const SomeDims& dims, bool keepDim, double correction) {
  const Reducing over(x, dims);
  const Tensor wide = inComputeType(x);
  const double degrees = std::max(0.0, over.count - correction);
  const auto rule = [wide, dims = over.dims, degrees](Grad g) {
    return mul(centered(wide, dims), mul(g, 2 / degrees));
  };
  return over.finish(record(cast(wideVariance(wide, over, degrees), floating(x.dtype()))).wrt(wide, rule),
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
  return over.finish(cast(deviation, floating(x.dtype())), keepDim);
}

Tensor norm(const Tensor& x, const SomeDims& dims, bool keepDim, double p) {
  const Reducing over(x, dims);
  return over.finish(cast(wideNorm(inComputeType(x), over, p), floating(x.dtype())), keepDim);
}

Tensor logSumExp(const Tensor& x, const SomeDims& dims, bool keepDim) {
  const Reducing over(x, dims);
  const Tensor wide = inComputeType(x);
  const Tensor peak = totalsOf(Reduction::Max, wide, over);
  const Tensor shift = where(eq(abs(peak), INFINITY), 0.0, peak);
  return over.finish(cast(add(log(sum(exp(sub(wide, shift)), over.dims, true)), shift), floating(x.dtype())),
                     keepDim);
}

}  // namespace smolder::ops
