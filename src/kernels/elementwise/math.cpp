#include "kernels/elementwise/math.h"

#include <cmath>

#include "kernels/elementwise/staged_op.h"
#include "simd/gaussian.h"
#include "simd/hyperbolic.h"
#include "simd/trigonometry.h"

namespace smolder::kernels {
namespace {

using simd::F32;

[[gnu::noinline]] void mapDoubles(void* out, const void* in, int count, double (*function)(double)) {
  for (int i = 0; i < count; ++i) static_cast<double*>(out)[i] = function(static_cast<const double*>(in)[i]);
}

/// Our vector function for float32, and the C library's for float64.
template <F32 (*Vector)(F32), double (*Scalar)(double)>
constexpr MapOp withLibm(uint8_t cycles) {
  MapOp op = mapOp<1, kFloat32>([](F32 x) { return Vector(x); }, cycles);
  op.float64 = [](void* out, const void* const* in, int count, const MapParams&) {
    mapDoubles(out, in[0], count, Scalar);
  };
  return op;
}

[[gnu::noinline]] void replaceHugeAngles(float* values, int count, double (*exact)(double)) {
  simd::I32 isHuge{};
  for (int i = 0; i < count; i += 4) isHuge |= simd::isHugeAngle(simd::load(values + i));
  if (!simd::any(isHuge)) return;
  for (int i = 0; i < count; ++i) {
    if (std::abs(values[i]) > simd::Turns::kLargest) values[i] = static_cast<float>(exact(values[i]));
  }
}

/// A call in the float32 loop would spill its constants. So huge angles pass through it unchanged, and are
/// found again among the results, which are otherwise at most 1.
template <auto Begin, auto Finish, simd::F64 (*Doubles)(simd::F64), double (*Exact)(double)>
constexpr MapOp sinusoidOp() {
  MapOp op = mapOp<1, kFloat64>([](simd::F64 x) { return Doubles(x); }, 10);
  op.float32 = [](void* out, const void* const* in, int count, const MapParams& params) {
    staged<1, float>([](F32 x) { return Begin(x); },
                     [](simd::Turns turns, F32 x) { return simd::isHugeAngle(x) ? x : Finish(turns, x); })(
        out, in, count, params);
    replaceHugeAngles(static_cast<float*>(out), count, Exact);
  };
  return op;
}

}  // namespace

const MapOp kAbs = withHalfBits(mapOp<1, kNumbers | kNarrowBySign>([]<class V>(V x) {
                                  if constexpr (std::is_unsigned_v<simd::LaneOf<V>>) {
                                    return x;
                                  } else {
                                    return simd::abs(x);
                                  }
                                }),
                                [](simd::U16 bits) { return bits & 0x7fff; });
const MapOp kSign = mapOp<1, kNumbers | kUint64 | kNarrowBySign>([]<class V>(V x) {
  if constexpr (std::is_integral_v<simd::LaneOf<V>>) {
    return simd::as<V>((x < 0) - (x > 0));  // A true lane is -1.
  } else {
    return simd::keptIf(x > 0, simd::everyLane<V>(1)) - simd::keptIf(x < 0, simd::everyLane<V>(1));
  }
});
const MapOp kSquare = mapOp<1, kNumbers>([](auto x) { return x * x; });
const MapOp kReciprocal = mapOp<1, kFloats>([](auto x) { return 1 / x; }, 3);
const MapOp kSqrt = mapOp<1, kFloats>([](auto x) { return simd::sqrt(x); }, 5);
const MapOp kRsqrt = mapOp<1, kFloats>([](auto x) { return 1 / simd::sqrt(x); }, 8);
const MapOp kFloor = mapOp<1, kFloats>([](auto x) { return simd::floor(x); });
const MapOp kCeil = mapOp<1, kFloats>([](auto x) { return __builtin_elementwise_ceil(x); });
const MapOp kRound = mapOp<1, kFloats>([](auto x) { return simd::nearest(x); });
const MapOp kTrunc = mapOp<1, kFloats>([](auto x) { return simd::trunc(x); });

const MapOp kExp = mapOp<1, kFloats>([](auto x) { return simd::exp(x); }, 8);
const MapOp kExpm1 = mapOp<1, kFloats>([](auto x) { return simd::expm1(x); }, 8);
const MapOp kLog = mapOp<1, kFloats>([](auto x) { return simd::log(x); }, 8);
const MapOp kLog2 = mapOp<1, kFloats>([](auto x) { return simd::log2(x); }, 8);
const MapOp kLog10 = mapOp<1, kFloats>([](auto x) { return simd::log10(x); }, 8);
const MapOp kLog1p = mapOp<1, kFloats>([](auto x) { return simd::log1p(x); }, 12);
const MapOp kErf = withLibm<simd::erf, ::erf>(16);

const MapOp kSin = sinusoidOp<simd::beginSin, simd::finishSin, simd::sin, ::sin>();
const MapOp kCos = sinusoidOp<simd::beginCos, simd::finishCos, simd::cos, ::cos>();
const MapOp kTan = withLibm<simd::tan, ::tan>(18);
const MapOp kAsin = withLibm<simd::asin, ::asin>(10);
const MapOp kAcos = withLibm<simd::acos, ::acos>(10);
const MapOp kAtan = withLibm<simd::atan, ::atan>(10);
const MapOp kSinh = mapOp<1, kFloats>([](auto x) { return simd::sinh(x); }, 14);
const MapOp kCosh = mapOp<1, kFloats>([](auto x) { return simd::cosh(x); }, 10);
const MapOp kTanh = mapOp<1, kFloats>([](auto x) { return simd::tanh(x); }, 7);
const MapOp kAsinh = mapOp<1, kFloats>([](auto x) { return simd::asinh(x); }, 20);
const MapOp kAcosh = mapOp<1, kFloats>([](auto x) { return simd::acosh(x); }, 20);
const MapOp kAtanh = mapOp<1, kFloats>([](auto x) { return simd::atanh(x); }, 16);

const MapOp kTanhGradient = mapOp<2, kFloats>([](auto y, auto g) { return g * (1 - y * y); });

}  // namespace smolder::kernels
