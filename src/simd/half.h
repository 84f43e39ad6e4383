// float16 and bfloat16 to and from float32. A half sits in the low 16 bits of a 32-bit lane.
#pragma once

#include "simd/simd.h"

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

}  // namespace smolder::simd
