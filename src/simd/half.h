// float16 and bfloat16 to and from float32. A half sits in the low 16 bits of a 32-bit lane.
#pragma once

#include "simd/lanes.h"

namespace smolder::simd {

/// Four halves from memory, one to a lane.
SMOLDER_INLINE U32 loadHalves(const uint16_t* from) { return as<U32>(wasm_u32x4_load16x4(from)); }

SMOLDER_INLINE F32 fromBfloat16(U32 half) { return as<F32>(half << 16); }

SMOLDER_INLINE U32 toBfloat16(F32 value) {
  const U32 bits = as<U32>(value);
  const U32 rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return value != value ? splat(0x7fc0U) : rounded;
}

SMOLDER_INLINE F32 fromFloat16(U32 half) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const I32 magnitude = as<I32>(half & 0x7fff);
  const U32 normal = as<U32>(magnitude << 13) + kRebias;
  // Subnormals count in steps of 2^-24. Converting the count avoids slow subnormal arithmetic.
  const U32 subnormal = as<U32>(convert<F32>(magnitude) * 0x1p-24F);
  const U32 finite = magnitude < 0x400 ? subnormal : normal;
  return as<F32>((magnitude >= 0x7c00 ? normal + kRebias : finite) | ((half & 0x8000) << 16));
}

SMOLDER_INLINE U32 toFloat16(F32 value) {
  const F32 size = abs(value);
  const U32 bits = as<U32>(size);
  const U32 normal = (bits - ((127 - 15) << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
  // Floats near 0.5 are 2^-24 apart, as float16 subnormals are, so the addition does the rounding.
  const U32 subnormal = as<U32>(size + 0.5F) - as<uint32_t>(0.5F);
  U32 half = size < 0x1p-14F ? subnormal : normal;
  half = size >= 0x1p16F ? splat(0x7c00U) : half;
  half = size != size ? splat(0x7e00U) : half;
  return half | ((as<U32>(value) >> 16) & 0x8000);
}

/// `constant` for 16-bit lanes.
SMOLDER_INLINE I16 everyHalf(int16_t value) {
  return as<I16>(constant(static_cast<uint16_t>(value) * 0x10001U));
}

/// Moves the bits of eight halves into floats. That is exact for bfloat16, and leaves a finite float16 2^112
/// times too small.
template <bool IsBfloat>
SMOLDER_INLINE void spreadHalves(I16 halves, F32& first, F32& second) {
  const I16 low = IsBfloat ? everyHalf(0) : halves << 13;
  const I16 high = IsBfloat ? halves : halves >> 3 & everyHalf(static_cast<int16_t>(0x8fff));
  first = as<F32>(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(low, high));
  second = as<F32>(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(low, high));
}

/// Eight float16 values at once, in 16-bit lanes. Gives false unless each is normal or zero.
SMOLDER_INLINE bool widenUsualFloat16(float* to, I16 halves) {
  const I16 magnitude = halves & everyHalf(0x7fff);
  const I16 isNonzero = magnitude != 0;
  if (any(isNonzero & (magnitude + everyHalf(0x400) < everyHalf(0x800)))) return false;
  const I16 high = (((magnitude >> 3) + everyHalf((127 - 15) << 7)) & isNonzero) | (halves ^ magnitude);
  const I16 low = halves << 13;
  store(to, as<F32>(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(low, high)));
  store(to + 4, as<F32>(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(low, high)));
  return true;
}

/// The reverse. Gives false unless each result is normal, or is far enough below the subnormals to be zero.
SMOLDER_INLINE bool narrowUsualFloat16(uint16_t* to, F32 a, F32 b) {
  const auto rounded = [] [[gnu::always_inline]] (F32 value) {
    const I32 bits = as<I32>(value) & constant(0x7fffffff);
    return (bits + constant(0xfff - ((127 - 15) << 23)) + ((bits >> 13) & constant(1))) >> 13;
  };
  const I16 magnitude = narrow(rounded(a), rounded(b));
  const I16 isNormal = magnitude > everyHalf(0x3ff);
  if (any((magnitude > everyHalf(0x7bff)) | (~isNormal & (magnitude > everyHalf(-(11 << 10)))))) return false;
  const I16 sign = narrow(as<I32>(a), as<I32>(b)) & everyHalf(-0x8000);
  store(to, as<U16>((magnitude & isNormal) | sign));
  return true;
}

}  // namespace smolder::simd
