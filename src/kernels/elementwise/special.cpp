// scripts/fit-polynomials.py makes the coefficients.
#include "kernels/elementwise/special.h"

#include <cmath>
#include <numbers>

#include "kernels/elementwise/map_op.h"
#include "simd/logarithm.h"

namespace smolder::kernels {
namespace {

using namespace simd;

SMOLDER_INLINE F32 erfc(F32 x) {
  const F32 a = fastMin(abs(x), constant(10.1F));
  const F32 t = constant(3.0F) / (a + constant(3.0F));
  const F32 scale =
      t * polynomial(t - constant(0.625F), 0.44569615F, 0.8298021F, 1.1626115F, 1.1891911F, 0.8007488F,
                     0.22064863F, -0.1493503F, -0.14025326F, 0.01857857F, 0.051060714F);
  // The square of the leading 12 bits is exact, which shows what rounding took from the square of `a`.
  const F32 head = keptIf(constant(~0xfff), a), square = a * a;
  const F32 lost = madd(a - head, a + head, head * head - square);
  const F32 tail = madd(-lost, scale, scale) * exp(-square);
  return x < 0 ? constant(2.0F) - tail : tail;
}

SMOLDER_INLINE F64 erfc(F64 x) { return F64{std::erfc(x[0]), std::erfc(x[1])}; }

/// erfinv(x) / x, from 1 - x^2.
[[gnu::noinline]] F32 inverseErfRatio(F32 gap) {
  const F32 w = constant(6.0F) - log(gap);
  return sqrt(w) * polynomial(constant(14.0F) / w - constant(1.25F), 0.6341476F, -0.310755F, 0.0029286055F,
                              0.055057462F, 0.028705193F, -0.03655622F, -0.023815485F, 0.032217674F,
                              0.012768194F, -0.025949266F, -0.0014399638F, 0.013643394F, -0.0027449646F,
                              -0.0033245522F, 0.0012861876F);
}

SMOLDER_INLINE F32 erfinv(F32 x) { return x * inverseErfRatio((1 - x) * (1 + x)); }

/// One step of Halley's method triples the digits of the float32 answer.
SMOLDER_INLINE F64 erfinv(F64 x) {
  const F64 a = abs(x), gap = (1 - a) * (1 + a);
  const F64 y = a * lowDoubles(inverseErfRatio(narrow(gap, gap)));
  const F64 excess =
      eachLane([](double y, double a) { return a < 0.5 ? std::erf(y) - a : 1 - a - std::erfc(y); }, y, a);
  const F64 step = excess * exp(y * y) / (2 * std::numbers::inv_sqrtpi);
  return withSignOf(a == 1 ? y : y - step / (1 + y * step), x);
}

/// From here on, seven terms of the asymptotic series are exact to a double's last bit.
constexpr int kLeastAsymptotic = 9;
/// B(2k) / (2k)!, for the Bernoulli numbers B.
constexpr double kBernoulli[] = {1.0 / 12,         -1.0 / 720,     1.0 / 30240,
                                 -1.0 / 1209600,   1.0 / 47900160, -691.0 / 1307674368000.0,
                                 1.0 / 74724249600};

/// For an order n, the series is the sum of B(2k) (2k + n - 1)! / ((2k)! z^(2k + n)).
struct Polygamma {
  explicit Polygamma(int order) : order(order) {
    for (int k = 2; k <= order; ++k) factorial *= k;
    double rising = order < 0 ? 1 : factorial * (order + 1);
    for (int k = 0; k < 7; ++k) {
      terms[k] = kBernoulli[k] * rising;
      rising *= (2 * k + order + 2) * (2 * k + order + 3);
    }
  }

  /// For x above -1. A small x is stepped up by the recurrence first.
  [[gnu::noinline]] F64 direct(F64 x) const {
    const F64 one = constant(1.0);
    const auto isSmall = x < constant<double>(kLeastAsymptotic);
    const auto power = [this](F64 base) {
      F64 product = base;
      for (int k = 0; k < order; ++k) product *= base;
      return product;
    };
    F64 z = x, steps = order < 0 ? one : F64{};
    if (any(isSmall))
      for (int k = 0; k < kLeastAsymptotic; ++k, z += one)
        steps = order < 0 ? steps * z : steps + power(one / z);
    z = isSmall ? z : x;
    const F64 r = one / z;
    F64 series{};
    for (int k = 6; k >= 0; --k) series = madd(series, r * r, splat(terms[k]));
    if (order < 0) {
      constexpr double kConstant = 0.4189385332046727;  // (ln(2 pi) - 1) / 2
      const F64 value = (z - 0.5) * (log(z) - one) + kConstant + series * r - log(isSmall ? abs(steps) : one);
      return keptIf((x != one) & (x != 2), value);
    }
    const F64 lead = order == 0 ? -log(z) : factorial / order * (order == 1 ? r : power(r) / r);
    const F64 size = lead + power(r) * (factorial / 2 + series * r) + factorial * keptIf(isSmall, steps);
    return order % 2 == 0 ? -size : size;
  }

  /// By the reflection formula, f(x) - (-1)^order f(1 - x) has a period of 1.
  F64 operator()(F64 x) const {
    const auto isNegative = x < 0;
    if (!any(isNegative)) return direct(x);
    const F64 near = isNegative ? x - nearest(x) : x;
    const F64 rest = direct(1 - x) - direct(1 - near);
    const F64 value = direct(near) + keptIf(isNegative, order % 2 == 0 ? rest : -rest);
    if (order < 0) return x == -INFINITY ? -x : value;
    return order == 0 ? spoiledIf(isNegative & (near == 0), value) : value;
  }

  int order;
  double factorial = 1;
  double terms[7];
};

}  // namespace

const MapOp kErfc = mapOp<1, kFloats>([](auto x) { return erfc(x); }, 20);
const MapOp kErfinv = mapOp<1, kFloats>([](auto x) { return erfinv(x); }, 30);

const MapOp kPolygamma = {.float64 =
                              [](void* out, const void* const* in, int count, const MapParams& params) {
                                const Polygamma function(static_cast<int>(params.values[0]));
                                for (int i = 0; i < count; i += 2)
                                  storeFirst(static_cast<double*>(out) + i,
                                             function(load(static_cast<const double*>(in[0]) + i)),
                                             count - i);
                              },
                          .cycles = 100};

const MapOp kNanToNum = mapOp<1, kFloats>([](auto x, const MapParams& params) {
  using V = decltype(x);
  const auto given = [&](int index) { return splat(static_cast<LaneOf<V>>(params.values[index])); };
  return x != x ? given(0) : abs(x) < everyLane<V>(INFINITY) ? x : x > V{} ? given(1) : given(2);
});

}  // namespace smolder::kernels
