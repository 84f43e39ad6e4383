#include "kernels/elementwise/compare.h"

#include "kernels/elementwise/map_op.h"
#include "simd/lanes.h"

namespace smolder::kernels {

using simd::kInfinity;

const MapOp kEqual =
    mapOp<2, kNumbers | kNarrow | kBoolean | kGivesBool>([](auto a, auto b) { return a == b; });
const MapOp kNotEqual =
    mapOp<2, kNumbers | kNarrow | kBoolean | kGivesBool>([](auto a, auto b) { return a != b; });
const MapOp kLess = mapOp<2, kOrdered | kGivesBool>([](auto a, auto b) { return a < b; });
const MapOp kLessOrEqual = mapOp<2, kOrdered | kGivesBool>([](auto a, auto b) { return a <= b; });

const MapOp kIsNan = mapOp<1, kFloats | kGivesBool>([](auto x) { return x != x; });
const MapOp kIsInf = mapOp<1, kFloats | kGivesBool>([](auto x) { return simd::abs(x) == kInfinity; });
const MapOp kIsFinite = mapOp<1, kFloats | kGivesBool>([](auto x) { return simd::abs(x) < kInfinity; });
const MapOp kIsClose = mapOp<2, kFloats | kGivesBool>([](auto a, auto b, const MapParams& params) {
  using V = decltype(a);
  const V gap = simd::abs(a - b);
  const V allowed =
      simd::everyLane<V>(params.values[0]) * simd::abs(b) + simd::everyLane<V>(params.values[1]);
  return (a == b) | ((gap <= allowed) & (gap < kInfinity));
});

const MapOp kSelect = mapOp<3, kNumbers | kNarrow | kBoolean>(
    [](auto condition, auto a, auto b) { return condition != 0 ? a : b; });

}  // namespace smolder::kernels
