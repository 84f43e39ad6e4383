// Turns a function of vectors into a MapOp:
//
//   const MapOp kMul = mapOp<2, kNumbers>([](auto a, auto b) { return a * b; });
//
// A function may take `const MapParams&` after its vectors.
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/elementwise/map.h"
#include "simd/simd.h"

namespace smolder::kernels {

/// The compute dtypes to make kernels for, and `kGivesBool` for a function that gives a lane mask.
enum MapTraits : uint8_t {
  kFloat32 = 1,
  kFloat64 = 2,
  kIntegers = 4,
  kUint64 = 8,  // Only for functions that treat the top bit as a sign.
  kBoolean = 16,
  kGivesBool = 32,
  kUnrolled = 64,  // For the commonest ops of one instruction, where the float32 loop is most of the work.
  kFloats = kFloat32 | kFloat64,
  kNumbers = kFloats | kIntegers,
};

/// A function of scalars on each lane, for what has no vector form.
template <class Function, class V, class... Rest>
SMOLDER_INLINE V eachLane(Function function, V first, Rest... rest) {
  for (unsigned lane = 0; lane < sizeof(V) / sizeof(first[0]); ++lane)
    first[lane] = function(first[lane], rest[lane]...);
  return first;
}

template <class T, class Function, unsigned Traits, size_t... Input>
SMOLDER_INLINE void mapLoop(void* out, const void* const* in, int count, const MapParams params,
                            std::index_sequence<Input...> /*inputs*/) {
  using namespace simd;
  const T* const sources[] = {static_cast<const T*>(in[Input])...};
  const auto resultAt = [&] [[gnu::always_inline]] (int i) {
    if constexpr (std::is_invocable_v<Function, decltype(load(sources[Input]))...>) {
      return Function{}(load(sources[Input] + i)...);
    } else {
      return Function{}(load(sources[Input] + i)..., params);
    }
  };
  int i = 0;
  if constexpr ((Traits & kUnrolled) != 0 && std::is_same_v<T, float>) {
    for (; i < count - 15; i += 16) {
#pragma unroll
      for (int step = 0; step < 16; step += 4) store(static_cast<T*>(out) + i + step, resultAt(i + step));
    }
  }
  if constexpr ((Traits & kGivesBool) != 0 && sizeof(T) == 4) {
    for (; i < count - 15; i += 16) {
      const auto halves = [&] [[gnu::always_inline]] (int at) {
        return narrow(as<I32>(resultAt(at)), as<I32>(resultAt(at + 4)));
      };
      store(static_cast<int8_t*>(out) + i, narrow(halves(i), halves(i + 8)) & 1);
    }
  }
  for (; i < count; i += kLanes<T>) {
    if constexpr ((Traits & kGivesBool) != 0) {
      storeMask(static_cast<uint8_t*>(out) + i, resultAt(i), count - i);
    } else {
      storeFirst<T>(static_cast<T*>(out) + i, resultAt(i), count - i);
    }
  }
}

template <class T, class Function, int Arity, unsigned Traits = 0>
void mapKernel(void* out, const void* const* in, int count, const MapParams& params) {
  mapLoop<T, Function, Traits>(out, in, count, params, std::make_index_sequence<Arity>());
}

/// Lanes past the end of a run hold any bits, so `Function` may not trap on any value.
template <int Arity, unsigned Traits, class Function>
constexpr MapOp mapOp(Function /*function*/, uint8_t cycles = 1) {
  MapOp op{.givesBool = (Traits & kGivesBool) != 0, .cycles = cycles};
  if constexpr ((Traits & kFloat32) != 0) op.float32 = mapKernel<float, Function, Arity, Traits>;
  if constexpr ((Traits & kFloat64) != 0) op.float64 = mapKernel<double, Function, Arity, Traits>;
  if constexpr ((Traits & kIntegers) != 0) op.int32 = mapKernel<int32_t, Function, Arity, Traits>;
  if constexpr ((Traits & kIntegers) != 0) op.int64 = mapKernel<int64_t, Function, Arity, Traits>;
  if constexpr ((Traits & kUint64) != 0) op.uint64 = mapKernel<uint64_t, Function, Arity, Traits>;
  if constexpr ((Traits & kBoolean) != 0) op.boolean = mapKernel<uint8_t, Function, Arity, Traits>;
  return op;
}

}  // namespace smolder::kernels
