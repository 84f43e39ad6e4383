// Elementwise arithmetic, comparisons, logic and functions of one number.
#include "onnx/operators/support.h"
#include "ops/elementwise/logic.h"

namespace smolder::onnx {
namespace {

constexpr uint16_t kPredicate = kElementwise | kGivesBool;

Tensor divide(Call& c) { return (isInteger(c[0].dtype()) ? divTrunc : ops::div)(c[0], c[1]); }

Tensor modulo(Call& c) {
  if (c.flag("fmod")) return ops::fmod(c[0], c[1]);
  Tensor rest = ops::remainder(c[0], c[1]);
  if (!isFloat(rest.dtype())) return rest;
  // Adding zero clears the sign of a zero, which then takes the divisor's.
  const Tensor side = sign(c[1]);
  return mul(add(mul(rest, side), 0.0), side);
}

/// The result has the dtype of the base, whatever that of the exponent.
Tensor power(Call& c) {
  const Tensor& base = c[0];
  const Tensor& exponent = c[1];
  if (!isFloat(base.dtype())) {
    const DType dtype = isFloat(exponent.dtype()) ? DType::Float64 : DType::Int64;
    return likeInput(c, ops::pow(cast(base, dtype), cast(exponent, dtype)));
  }
  // As a plain number, a common exponent such as 2 gets a cheaper kernel.
  if (exponent.size() == 1 && exponent.rank() <= base.rank() && !isTracked(exponent))
    return ops::pow(base, exponent.item());
  return likeInput(c, ops::pow(widen(base), cast(exponent, widened(base.dtype()))));
}

Tensor foldInputs(const Call& c, Tensor (*join)(const Tensor&, const Tensor&)) {
  Tensor total = widen(c[0]);
  for (int i = 1; i < c.inputCount(); ++i) total = join(total, c[i]);
  return total;
}

template <Tensor (*Join)(const Tensor&, const Tensor&)>
Tensor variadic(Call& c) {
  return likeInput(c, foldInputs(c, Join));
}

Tensor meanOfInputs(Call& c) { return likeInput(c, ops::div(foldInputs(c, add), c.inputCount())); }

Tensor clip(Call& c) {
  const Tensor low = c.has("min") ? c.number("min") : c.optional(1);
  const Tensor high = c.has("max") ? c.number("max") : c.optional(2);
  return low || high ? clamp(c[0], low, high) : c[0];
}

Tensor isInfinite(Call& c) {
  const bool negative = c.flag("detect_negative", true);
  const bool positive = c.flag("detect_positive", true);
  if (negative && positive) return isInf(c[0]);
  return eq(c[0], positive ? INFINITY : negative ? -INFINITY : NAN);
}

Tensor bitShift(Call& c) { return (c.integer("direction") == 0 ? shiftLeft : shiftRight)(c[0], c[1]); }

SMOLDER_OPERATORS(kArithmetic) = {
    {"Add", binary<add>, "", kElementwise},
    {"Sub", binary<sub>, "", kElementwise},
    {"Mul", binary<mul>, "", kElementwise},
    {"Div", divide, "", kElementwise},
    {"Mod", modulo, "fmod", kElementwise},
    {"Pow", power, "", kElementwise},
    {"Sum", variadic<add>, "", kElementwise},
    {"Max", variadic<maximum>, "", kElementwise},
    {"Min", variadic<minimum>, "", kElementwise},
    {"Mean", meanOfInputs, "", kElementwise},
    {"Clip", clip, "min max", kElementwise},

    {"Equal", binary<eq>, "", kPredicate},
    {"Less", binary<lt>, "", kPredicate},
    {"LessOrEqual", binary<le>, "", kPredicate},
    {"Greater", binary<gt>, "", kPredicate},
    {"GreaterOrEqual", binary<ge>, "", kPredicate},
    {"IsNaN", unary<isNan>, "", kPredicate},
    {"IsInf", isInfinite, "detect_negative detect_positive", kPredicate},
    {"And", binary<logicalAnd>, "", kPredicate},
    {"Or", binary<logicalOr>, "", kPredicate},
    {"Xor", binary<logicalXor>, "", kPredicate},
    {"Not", unary<logicalNot>, "", kPredicate},
    {"Where", [](Call& c) { return where(c[0], c[1], c[2]); }, "", kElementwise | kChangesDType},
    {"BitwiseAnd", binary<bitwiseAnd>, "", kElementwise},
    {"BitwiseOr", binary<bitwiseOr>, "", kElementwise},
    {"BitwiseXor", binary<bitwiseXor>, "", kElementwise},
    {"BitwiseNot", unary<bitwiseNot>, "", kElementwise},
    {"BitShift", bitShift, "direction=LEFT|RIGHT", kElementwise},

    {"Neg", unary<neg>, "", kElementwise},
    {"Abs", unary<ops::abs>, "", kElementwise},
    {"Sign", unary<sign>, "", kElementwise},
    {"Floor", unary<ops::floor>, "", kElementwise},
    {"Ceil", unary<ops::ceil>, "", kElementwise},
    {"Round", unary<ops::round>, "", kElementwise},
    {"Reciprocal", unary<reciprocal>, "", kElementwise},
    {"Sqrt", unary<ops::sqrt>, "", kElementwise},
    {"Exp", unary<ops::exp>, "", kElementwise},
    {"Expm1", unary<ops::expm1>, "", kElementwise},
    {"Log", unary<ops::log>, "", kElementwise},
    {"Log1p", unary<ops::log1p>, "", kElementwise},
    {"Erf", [](Call& c) { return likeInput(c, ops::erf(c[0])); }, "", kElementwise},
    {"Sin", unary<ops::sin>, "", kElementwise},
    {"Cos", unary<ops::cos>, "", kElementwise},
    {"Tan", unary<ops::tan>, "", kElementwise},
    {"Asin", unary<ops::asin>, "", kElementwise},
    {"Acos", unary<ops::acos>, "", kElementwise},
    {"Atan", unary<ops::atan>, "", kElementwise},
    {"Sinh", unary<ops::sinh>, "", kElementwise},
    {"Cosh", unary<ops::cosh>, "", kElementwise},
    {"Tanh", unary<ops::tanh>, "", kElementwise},
    {"Asinh", unary<ops::asinh>, "", kElementwise},
    {"Acosh", unary<ops::acosh>, "", kElementwise},
    {"Atanh", unary<ops::atanh>, "", kElementwise},
};

}  // namespace
}  // namespace smolder::onnx
