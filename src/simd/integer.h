// Integer dot products and the lane moves around them, for quantized kernels.
#pragma once

#include "simd/lanes.h"

namespace smolder::simd {

/// Each lane is the sum of two neighbouring products.
SMOLDER_INLINE I32 dotPairs(I16 a, I16 b) {
  return as<I32>(wasm_i32x4_dot_i16x8(as<v128_t>(a), as<v128_t>(b)));
}

#ifdef __wasm_relaxed_simd__
/// Adds four neighbouring products to each lane. `a` is signed. A byte of `b` above 127 is signed on some
/// CPUs and unsigned on others, and the sum of a pair may saturate: probe before relying on any of that.
SMOLDER_INLINE I32 addDotQuads(I32 sums, I8 a, U8 b) {
  return __builtin_wasm_relaxed_dot_i8x16_i7x16_add_s_i32x4(a, as<I8>(b), sums);
}
#else
I32 addDotQuads(I32 sums, I8 a, U8 b);
#endif

/// Four bytes from memory, in every lane.
SMOLDER_INLINE I32 loadWord(const void* from) { return as<I32>(wasm_v128_load32_splat(from)); }

/// Makes the compiler work `value` out here, and forget what it knows of it. Left alone it moves arithmetic
/// down to its use, and V8, which keeps the order that it is given, then runs out of registers.
template <class V>
SMOLDER_INLINE void pin(V& value) {
  asm volatile("" : "+r"(value));
}

/// The bytes of `value` at the places in `order`, which are below 16.
SMOLDER_INLINE U8 pickBytes(U8 value, U8 order) {
#ifdef __wasm_relaxed_simd__
  return as<U8>(__builtin_wasm_relaxed_swizzle_i8x16(as<I8>(value), as<I8>(order)));
#else
  return as<U8>(wasm_i8x16_swizzle(as<v128_t>(value), as<v128_t>(order)));
#endif
}

/// Four unsigned bytes from memory, one to a lane. It may read four more.
SMOLDER_INLINE I32 loadBytes(const uint8_t* from) {
  if (!kRelaxed) return as<I32>(wasm_u32x4_extend_low_u16x8(wasm_u16x8_load8x8(from)));
  // Byte 4 is zero. One shuffle does the work of two widenings.
  return as<I32>(
      pickBytes(as<U8>(wasm_v128_load32_zero(from)), as<U8>(I32{0, 1, 2, 3} | constant(0x04040400))));
}

/// `value` rounded to a whole number, halves to even, for sizes below 2^22. Floats near 1.5 * 2^23 are 1
/// apart, so the addition rounds; a conversion would take several instructions on x86.
SMOLDER_INLINE I32 roundSmall(F32 value) {
  const F32 shift = constant(0x1.8p23F);
  return as<I32>(value + shift) - as<I32>(shift);
}

/// Rounds halves away from zero. With just under a half added, nothing below a half is carried over.
SMOLDER_INLINE F32 roundAway(F32 value) {
  return __builtin_elementwise_trunc(value + __builtin_elementwise_copysign(constant(0x1.fffffep-2F), value));
}

template <class V>
SMOLDER_INLINE V integerMax(V a, V b) {
  return __builtin_elementwise_max(a, b);
}

/// The largest lane, in every lane.
SMOLDER_INLINE I32 maxOfLanes(I32 value) {
  value = integerMax(value, shuffle<2, 3, 0, 1>(value, value));
  return integerMax(value, shuffle<1, 0, 3, 2>(value, value));
}

}  // namespace smolder::simd
