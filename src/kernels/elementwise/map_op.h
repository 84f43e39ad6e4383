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
enum MapTraits : uint16_t {
  kFloat32 = 1,
  kFloat64 = 2,
  kIntegers = 4,
  kUint64 = 8,    // Only for functions that treat the top bit as a sign.
  kBoolean = 16,  // The uint8 kernel is right for bool too.
  kGivesBool = 32,
  kUnrolled = 64,  // For the commonest ops of one instruction, where the float32 loop is most of the work.
  kNarrow = 128,   // 8 and 16 bits, and uint32, for a function whose bits do not depend on the sign.
  kNarrowBySign = 256 | kNarrow,  // The same, with other kernels for the signed dtypes.
  kFloats = kFloat32 | kFloat64,
  kNumbers = kFloats | kIntegers,
  kOrdered = kNumbers | kUint64 | kNarrowBySign | kBoolean,  // Every dtype, for functions that compare.
};

/// A function of scalars on each lane, for what has no vector form.
template <class Function, class V, class... Rest>
SMOLDER_INLINE V eachLane(Function function, V first, Rest... rest) {
  for (unsigned lane = 0; lane < sizeof(V) / sizeof(first[0]); ++lane)
    first[lane] = function(first[lane], rest[lane]...);
  return first;
}

/// The last bytes of a run, for all narrow kernels.
[[gnu::noinline]] inline void storeLastBytes(void* to, simd::U8 value, int count) {
  simd::storeBytes(to, value, count);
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
  if constexpr (sizeof(T) < 4) {
    using Out = std::conditional_t<(Traits & kGivesBool) != 0, uint8_t, T>;
    for (; i < count; i += kLanes<Out>) {
      U8 bytes = as<U8>(resultAt(i));
      if constexpr (sizeof(Out) < sizeof(T)) bytes = as<U8>(narrow(as<I16>(bytes), as<I16>(resultAt(i + 8))));
      if constexpr ((Traits & kGivesBool) != 0) bytes &= 1;
      Out* to = static_cast<Out*>(out) + i;
      if (count - i < kLanes<Out>) [[unlikely]]
        return storeLastBytes(to, bytes, (count - i) * sizeof(Out));
      store(to, as<Vec<Out>>(bytes));
    }
    return;
  }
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
  if constexpr ((Traits & kNarrow) != 0) {
    constexpr bool kIsBySign = (Traits & kNarrowBySign) == kNarrowBySign;
    const auto set = [&op]<class T>(DType dtype, T /*element*/) {
      using Lane = std::conditional_t<kIsBySign, T, std::make_signed_t<T>>;
      op.narrow[static_cast<int>(dtype)] = mapKernel<Lane, Function, Arity, Traits>;
    };
    if constexpr ((Traits & kBoolean) != 0) set(DType::Bool, uint8_t{});
    set(DType::Uint8, uint8_t{});
    set(DType::Int8, int8_t{});
    set(DType::Uint16, uint16_t{});
    set(DType::Int16, int16_t{});
    set(DType::Uint32, uint32_t{});
  }
  return op;
}

/// Adds a kernel for both half dtypes to an op of one input, from a function of their bits.
template <class Function>
constexpr MapOp withHalfBits(MapOp op, Function /*function*/) {
  op.half = mapKernel<uint16_t, Function, 1>;
  return op;
}

}  // namespace smolder::kernels
