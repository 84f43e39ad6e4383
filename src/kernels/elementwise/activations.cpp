#include "kernels/elementwise/activations.h"

#include "kernels/elementwise/staged_op.h"
#include "simd/gaussian.h"
#include "simd/logarithm.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Gates have shut long before this. Stopping here keeps an infinite input from meeting a zero.
constexpr double kFar = 1000;

template <class V>
SMOLDER_INLINE V atLeast(V x, double low) {
  return fastMax(x, everyLane<V>(low));
}

template <class V>
SMOLDER_INLINE V atMost(V x, double high) {
  return fastMin(x, everyLane<V>(high));
}

/// value * sigmoid(u), given `beginExp(-u)`.
template <class V>
SMOLDER_INLINE V gated(V value, auto decay) {
  return value / (everyLane<V>(1) + finishExp(decay));
}

/// The slope of x sigmoid(u), given `beginExp(-u)` and x u'.
template <class V>
SMOLDER_INLINE V gatedSlope(auto decay, V growth) {
  const V one = everyLane<V>(1);
  const V gate = gated(one, decay);
  return gate * madd(growth, one - gate, one);
}

template <class V>
SMOLDER_INLINE auto geluDecay(V x) {
  return beginExp(x * horner(x * x, -kGeluLinear, -kGeluCubic));
}

template <class V>
SMOLDER_INLINE V distance(V x) {
  return atMost(simd::abs(x), kFar);
}

/// ln(1 + e^x).
template <class V>
SMOLDER_INLINE V softRamp(V x) {
  return atLeast(x, 0) + log1pOfFraction(quickExp(-simd::abs(x)));
}

template <class V>
SMOLDER_INLINE V ramp(V x) {
  return clamped(x + everyLane<V>(3), 0, 6) / everyLane<V>(6);
}

}  // namespace

const MapOp kRelu = mapOp<1, kUnrolled | kNumbers | kUint64 | kNarrowBySign>(
    []<class V>(V x) { return fastMax(x, as<V>(constant(0))); });
const MapOp kReluGradient = mapOp<2, kFloats>([](auto y, auto g) { return keptIf(y != 0, g); });

const MapOp kLeakyRelu = mapOp<1, kFloats>(
    []<class V>(V x, const MapParams& params) { return x > 0 ? x : x * everyLane<V>(params.values[0]); });
const MapOp kLeakyReluGradient = mapOp<2, kFloats>([]<class V>(V x, V g, const MapParams& params) {
  return x > 0 ? g : g * everyLane<V>(params.values[0]);
});
const MapOp kPrelu = mapOp<2, kFloats>([](auto x, auto slope) { return x > 0 ? x : x * slope; });

const MapOp kElu = mapOp<1, kFloats>(
    []<class V>(V x, const MapParams& params) {
      const V below = simd::expm1(atMost(x, 0)) * everyLane<V>(params.values[0]);
      return madd(atLeast(x, 0), everyLane<V>(params.values[1]), below);
    },
    10);
const MapOp kEluGradient = mapOp<2, kFloats>(
    []<class V>(V x, V g, const MapParams& params) {
      return g *
             (x > 0 ? everyLane<V>(params.values[1]) : expNonPositive(x) * everyLane<V>(params.values[0]));
    },
    8);

const MapOp kSigmoid =
    stagedOp<1>([](auto x) { return beginExp(-x); },
                []<class V>(auto decay, V /*x*/) { return gated(everyLane<V>(1), decay); }, 8);
const MapOp kSigmoidGradient = mapOp<2, kFloats>([](auto y, auto g) { return g * (y * (1 - y)); });

const MapOp kSilu = stagedOp<1>([](auto x) { return beginExp(-x); },
                                [](auto decay, auto x) { return gated(atLeast(x, -kFar), decay); }, 8);
const MapOp kSiluGradient = stagedOp<2>(
    [](auto x, auto /*g*/) { return beginExp(-x); },
    [](auto decay, auto x, auto g) { return g * gatedSlope(decay, clamped(x, -kFar, kFar)); }, 10);

// x P(Z < x) is max(x, 0) - |x| P(Z > |x|).
const MapOp kGelu = stagedOp<1>(
    [](auto x) { return beginNormalTail(distance(x)); },
    [](auto halfway, auto x) { return atLeast(x, 0) - finishNormalTail(halfway, distance(x)); }, 7);
const MapOp kGeluGradient = stagedOp<2>(
    []<class V>(V x, V /*g*/) { return expNonPositive(x * x * everyLane<V>(-0.5)); },
    []<class V>(V bell, V x, V g) {
      const V a = distance(x);
      const V half = everyLane<V>(0.5);
      const V tail = finishNormalTail(beginNormalTail(a), everyLane<V>(1));
      return g * (half + flipped(madd(a * everyLane<V>(kNormalPeak), bell, half - tail), signOf(x)));
    },
    16);

const MapOp kGeluTanh = stagedOp<1>([](auto x) { return geluDecay(x); },
                                    [](auto decay, auto x) { return gated(atLeast(x, -kFar), decay); }, 10);
const MapOp kGeluTanhGradient =
    stagedOp<2>([](auto x, auto /*g*/) { return geluDecay(x); },
                [](auto decay, auto x, auto g) {
                  const auto t = clamped(x, -kFar, kFar);
                  return g * gatedSlope(decay, t * horner(t * t, kGeluLinear, 3 * kGeluCubic));
                },
                14);

const MapOp kHardSigmoid = mapOp<1, kFloats>([](auto x) { return ramp(x); }, 3);
// PyTorch uses the float32 sixth for float64 too.
const MapOp kHardSigmoidGradient =
    mapOp<2, kFloats>([](auto x, auto g) { return keptIf(simd::abs(x) < 3, g * (1.0F / 6)); });
const MapOp kHardSwish = mapOp<1, kFloats>([](auto x) { return atLeast(x, -3) * ramp(x); }, 3);
const MapOp kHardSwishGradient =
    mapOp<2, kFloats>([](auto x, auto g) { return x >= 3 ? g : keptIf(~(x <= -3), g * (x / 3 + 0.5F)); }, 3);

// With e = exp(x) and n = e (e + 2), tanh(ln(1 + e)) is n / (n + 2).
const MapOp kMish = mapOp<1, kFloats>(
    [](auto x) {
      const auto e = quickExp(atMost(x, 30));
      const auto n = e * (e + 2);
      return atLeast(x, -kFar) * (n / (n + 2));
    },
    10);

const MapOp kSoftsign = mapOp<1, kFloats>(
    [](auto x) {
      const auto finite = clamped(x, -0x1p60, 0x1p60);
      return finite / (1 + simd::abs(finite));
    },
    3);

const MapOp kSoftplus = mapOp<1, kFloats>(
    []<class V>(V x, const MapParams& params) {
      const V beta = everyLane<V>(params.values[0]);
      return x * beta >= everyLane<V>(params.values[1]) ? x : softRamp(x * beta) / beta;
    },
    22);

}  // namespace smolder::kernels
