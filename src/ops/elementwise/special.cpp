#include "ops/elementwise/special.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "autodiff/record.h"
#include "kernels/elementwise/special.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/math.h"
#include "ops/terms.h"
#include "primitives/map.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

/// Half floats are widened first, so that the steps of `formula` do not round.
Tensor unary(const MapOp& op, const Tensor& x, Formula formula) {
  const Terms scope;
  const Term wide = Term(x).widened();
  return recorded(term(map, op, wide->dtype(), wide, {}), wide, wide, formula).as(floating(x.dtype()));
}

}  // namespace

Tensor erfc(const Tensor& x) {
  return unary(kernels::kErfc, x, [](Term g, Term, Term x) {
    return times(times(g, number(-kErfSlope)), term(exp, -times(x, x)));
  });
}

Tensor erfinv(const Tensor& x) {
  return unary(kernels::kErfinv, x, [](Term g, Term y, Term) {
    return times(over(g, number(kErfSlope)), term(exp, times(y, y)));
  });
}

Tensor polygamma(const Tensor& x, int order) {
  const Terms scope;
  const Term values =
      term(map, kernels::kPolygamma, DType::Float64, x, {{1.0 * order}}).as(floating(x.dtype()));
  return record(values).wrt(
      x, [x, order](Grad g) { return mul(g, polygamma(cast(x, widened(x.dtype())), order + 1)); });
}

Tensor logit(const Tensor& x, std::optional<double> eps) {
  const Terms scope;
  Term chance = Term(x).widened();
  if (eps && *eps >= 0) chance = term(clamp, chance, number(*eps), number(1 - *eps));
  return term(log, over(chance, number(1) - chance)).as(floating(x.dtype()));
}

Tensor xlogy(const Tensor& x, const Tensor& y) {
  const Terms scope;
  const DType dtype = floating(resultType(x, y));
  const Term factor = Term(x).as(widened(dtype)), argument = Term(y).as(widened(dtype));
  // Where zero would meet a logarithm that is not finite, it meets that of 1 instead.
  const Term isSingular = term(logicalOr, term(le, argument, number(0)), term(isInf, argument));
  const Term isExempt = term(logicalAnd, term(eq, factor, number(0)), isSingular);
  return times(factor, term(log, either(isExempt, number(1), argument))).as(dtype);
}

Tensor nanToNum(const Tensor& x, double nan, std::optional<double> posInf, std::optional<double> negInf) {
  const Terms scope;
  if (!isFloat(x.dtype())) return x;
  constexpr double kLargest[] = {65504, 0x1.fep127, FLT_MAX, DBL_MAX};
  const double largest = kLargest[static_cast<int>(x.dtype()) - static_cast<int>(DType::Float16)];
  const MapParams params = {{nan, posInf.value_or(largest), negInf.value_or(-largest)}};
  return recorded(term(map, kernels::kNanToNum, x.dtype(), x, params), x, x,
                  [](Term g, Term y, Term x) { return either(term(eq, x, y), g, number(0)); });
}

}  // namespace smolder::ops
