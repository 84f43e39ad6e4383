#include "kernels/elementwise/bits.h"

#include "kernels/elementwise/map_op.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// The part of a count that the shift instructions read.
template <class V>
SMOLDER_INLINE V wrapped(V count) {
  return count & (8 * sizeof(LaneOf<V>) - 1);
}

}  // namespace

const MapOp kAnd = mapOp<2, kIntegers | kNarrow | kBoolean>([](auto a, auto b) { return a & b; });
const MapOp kOr = mapOp<2, kIntegers | kNarrow | kBoolean>([](auto a, auto b) { return a | b; });
const MapOp kXor = mapOp<2, kIntegers | kNarrow | kBoolean>([](auto a, auto b) { return a ^ b; });

const MapOp kShiftLeft = mapOp<2, kIntegers>(
    [](auto x, auto count) { return keptIf(wrapped(count) == count, x << wrapped(count)); }, 8);
const MapOp kShiftRight = mapOp<2, kIntegers | kUint64>(
    []<class V>(V x, V count) { return wrapped(count) == count ? x >> wrapped(count) : as<V>(x < 0); }, 8);

const MapOp kShiftLeftBy = mapOp<1, kIntegers | kNarrow>([]<class V>(V x, const MapParams& params) {
  return x << static_cast<LaneOf<V>>(truncateScalar<int>(params.values[0]));
});
const MapOp kShiftRightBy =
    mapOp<1, kIntegers | kUint64 | kNarrowBySign>([]<class V>(V x, const MapParams& params) {
      return x >> static_cast<LaneOf<V>>(truncateScalar<int>(params.values[0]));
    });

}  // namespace smolder::kernels
