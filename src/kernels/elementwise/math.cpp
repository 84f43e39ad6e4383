#include "kernels/elementwise/math.h"

#include <cmath>

#include "kernels/elementwise/map_op.h"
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
constexpr MapOp elementary(uint8_t cycles) {
  MapOp op = mapOp<1, kFloat32>([](F32 x) { return Vector(x); }, cycles);
  op.float64 = [](void* out, const void* const* in, int count, const MapParams&) {
    mapDoubles(out, in[0], count, Scalar);
  };
  return op;
}

}  // namespace

const MapOp kAbs = mapOp<1, kNumbers>([](auto x) { return simd::abs(x); });
const MapOp kSign = mapOp<1, kNumbers | kUint64>([](auto x) {
  using V = decltype(x);
  return simd::keptIf(x > 0, simd::everyLane<V>(1)) - simd::keptIf(x < 0, simd::everyLane<V>(1));
});
const MapOp kSquare = mapOp<1, kNumbers>([](auto x) { return x * x; });
const MapOp kReciprocal = mapOp<1, kFloats>([](auto x) { return 1 / x; }, 3);
const MapOp kSqrt = mapOp<1, kFloats>([](auto x) { return simd::sqrt(x); }, 5);
const MapOp kRsqrt = mapOp<1, kFloats>([](auto x) { return 1 / simd::sqrt(x); }, 8);
const MapOp kFloor = mapOp<1, kFloats>([](auto x) { return simd::floor(x); });
const MapOp kCeil = mapOp<1, kFloats>([](auto x) { return __builtin_elementwise_ceil(x); });
const MapOp kRound = mapOp<1, kFloats>([](auto x) { return simd::nearest(x); });
const MapOp kTrunc = mapOp<1, kFloats>([](auto x) { return simd::trunc(x); });

const MapOp kExp = elementary<simd::exp, ::exp>(8);
const MapOp kExpm1 = elementary<simd::expm1, ::expm1>(8);
const MapOp kLog = elementary<simd::log, ::log>(8);
const MapOp kLog2 = elementary<simd::log2, ::log2>(8);
const MapOp kLog10 = elementary<simd::log10, ::log10>(8);
const MapOp kLog1p = elementary<simd::log1p, ::log1p>(12);
const MapOp kErf = elementary<simd::erf, ::erf>(16);

const MapOp kSin = elementary<simd::sin, ::sin>(14);
const MapOp kCos = elementary<simd::cos, ::cos>(14);
const MapOp kTan = elementary<simd::tan, ::tan>(18);
const MapOp kAsin = elementary<simd::asin, ::asin>(10);
const MapOp kAcos = elementary<simd::acos, ::acos>(10);
const MapOp kAtan = elementary<simd::atan, ::atan>(10);
const MapOp kSinh = elementary<simd::sinh, ::sinh>(14);
const MapOp kCosh = elementary<simd::cosh, ::cosh>(10);
const MapOp kTanh = elementary<simd::tanh, ::tanh>(7);
const MapOp kAsinh = elementary<simd::asinh, ::asinh>(20);
const MapOp kAcosh = elementary<simd::acosh, ::acosh>(20);
const MapOp kAtanh = elementary<simd::atanh, ::atanh>(16);

const MapOp kTanhGradient = mapOp<2, kFloats>([](auto y, auto g) { return g * (1 - y * y); });

}  // namespace smolder::kernels
