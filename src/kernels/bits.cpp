#include "kernels/bits.h"

#include "kernels/map_op.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Vectors shift all lanes by one count, which is the usual case; other counts go a lane at a time.
template <class V, class Shift>
SMOLDER_INLINE V shifted(V x, V count, V allOut, Shift shift) {
  constexpr int kLast = 8 * sizeof(LaneOf<V>) - 1;
  const V within = count & kLast;
  const V moved = any(within != within[0]) ? shift(x, within) : shift(x, within[0]);
  return within == count ? moved : allOut;
}

}  // namespace

const MapOp kAnd = mapOp<2, kIntegers | kBoolean>([](auto a, auto b) { return a & b; });
const MapOp kOr = mapOp<2, kIntegers | kBoolean>([](auto a, auto b) { return a | b; });
const MapOp kXor = mapOp<2, kIntegers | kBoolean>([](auto a, auto b) { return a ^ b; });

const MapOp kShiftLeft = mapOp<2, kIntegers>(
    [](auto x, auto count) {
      return shifted(x, count, decltype(x){}, [](auto a, auto b) { return a << b; });
    },
    4);
const MapOp kShiftRight = mapOp<2, kIntegers | kUint64>(
    [](auto x, auto count) {
      return shifted(x, count, as<decltype(x)>(x < 0), [](auto a, auto b) { return a >> b; });
    },
    4);

}  // namespace smolder::kernels
