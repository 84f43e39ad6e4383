// The vector types and the operations on them that the language lacks. Arithmetic, comparisons, shifts
// and `mask ? a : b` are the compiler's own. Only this folder names a wasm intrinsic.
#pragma once

#include <wasm_simd128.h>

#include <cstdint>

#define SMOLDER_INLINE [[gnu::always_inline]] inline

namespace smolder::simd {

template <class T>
using Vec [[gnu::vector_size(16)]] = T;

using F32 = Vec<float>;
using F64 = Vec<double>;
using I8 = Vec<int8_t>;
using U8 = Vec<uint8_t>;
using I16 = Vec<int16_t>;
using U16 = Vec<uint16_t>;
using I32 = Vec<int32_t>;
using U32 = Vec<uint32_t>;
using I64 = Vec<int64_t>;
using U64 = Vec<uint64_t>;

template <class T>
constexpr int kLanes = 16 / sizeof(T);

#ifdef __wasm_relaxed_simd__
constexpr bool kRelaxed = true;
#else
constexpr bool kRelaxed = false;
#endif

/// The same bits as another type.
template <class To, class From>
SMOLDER_INLINE To as(From value) {
  return __builtin_bit_cast(To, value);
}

/// Each lane's value as another type. Floats must be in range of an integer type.
template <class To, class From>
SMOLDER_INLINE To convert(From value) {
  return __builtin_convertvector(value, To);
}

/// Needs no alignment. Every allocation is padded, so a load may run past the last element.
template <class T>
SMOLDER_INLINE Vec<T> load(const T* from) {
  return as<Vec<T>>(wasm_v128_load(from));
}

/// Loads as many elements as a vector of `To` has lanes, and converts them.
template <class To, class From>
SMOLDER_INLINE Vec<To> loadAs(const From* from) {
  using Part [[gnu::vector_size(sizeof(From) * kLanes<To>)]] = From;
  Part part;
  __builtin_memcpy(&part, from, sizeof part);
  return __builtin_convertvector(part, Vec<To>);
}

template <class T>
SMOLDER_INLINE void store(T* to, Vec<T> value) {
  wasm_v128_store(to, as<v128_t>(value));
}

/// Stores fewer than 16 bytes.
SMOLDER_INLINE void storeBytes(void* to, U8 value, int count) {
  auto* byte = static_cast<uint8_t*>(to);
  for (; count >= 4; count -= 4, byte += 4) {
    wasm_v128_store32_lane(byte, as<v128_t>(value), 0);
    value = as<U8>(wasm_i32x4_shuffle(as<v128_t>(value), as<v128_t>(value), 1, 2, 3, 0));
  }
  for (uint32_t rest = as<U32>(value)[0]; count > 0; --count, rest >>= 8)
    *byte++ = static_cast<uint8_t>(rest);
}

/// Stores the first `count` lanes: at least one, and all if there are fewer.
template <class T>
SMOLDER_INLINE void storeFirst(T* to, Vec<T> value, int count) {
  if (count >= kLanes<T>) return store(to, value);
  if constexpr (sizeof(T) == 8) {
    to[0] = value[0];
  } else if constexpr (sizeof(T) == 4) {
    to[0] = value[0];
    if (count > 1) to[1] = value[1];
    if (count > 2) to[2] = value[2];
  } else {
    storeBytes(to, as<U8>(value), count * static_cast<int>(sizeof(T)));
  }
}

template <class T>
SMOLDER_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};  // Unlike an addition, this keeps the sign of zero.
}

/// Picks lanes by position; those of `b` follow those of `a`.
template <int... Lanes, class V>
SMOLDER_INLINE V shuffle(V a, V b) {
  return __builtin_shufflevector(a, b, Lanes...);
}

/// Stores the first `count` lanes of a comparison's result as bytes of 0 or 1.
template <class Mask>
SMOLDER_INLINE void storeMask(uint8_t* to, Mask mask, int count) {
  constexpr int kWidth = sizeof(mask[0]);
  const U8 bytes = as<U8>(mask) & 1;
  if constexpr (kWidth == 1) {
    storeFirst(to, bytes, count);
  } else {
    const U8 packed = shuffle<0, kWidth, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>(bytes, bytes);
    if (count < 16 / kWidth) return storeBytes(to, packed, count);
    __builtin_memcpy(to, &packed, 16 / kWidth);
  }
}

template <class Mask>
SMOLDER_INLINE bool any(Mask mask) {
  return wasm_v128_any_true(as<v128_t>(mask));
}

SMOLDER_INLINE bool all(I32 mask) { return wasm_i8x16_bitmask(as<v128_t>(mask)) == 0xffff; }

/// One bit for each of a byte comparison's lanes.
SMOLDER_INLINE uint32_t laneBits(I8 mask) { return wasm_i8x16_bitmask(as<v128_t>(mask)); }

/// `a * b + c`, in one rounding where the build and the CPU allow.
SMOLDER_INLINE F32 madd(F32 a, F32 b, F32 c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}

SMOLDER_INLINE F64 madd(F64 a, F64 b, F64 c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f64x2(a, b, c);
#else
  return a * b + c;
#endif
}

/// One instruction on x86, where the IEEE forms take eight. A NaN survives only as `a`.
template <class V>
SMOLDER_INLINE V fastMin(V a, V b) {
  return b < a ? b : a;
}

template <class V>
SMOLDER_INLINE V fastMax(V a, V b) {
  return a < b ? b : a;
}

template <class V>
SMOLDER_INLINE V abs(V value) {
  return __builtin_elementwise_abs(value);
}

template <class V>
SMOLDER_INLINE V sqrt(V value) {
  return __builtin_elementwise_sqrt(value);
}

/// Rounds halves to even.
template <class V>
SMOLDER_INLINE V nearest(V value) {
  return __builtin_elementwise_roundeven(value);
}

/// Truncates and saturates; NaN becomes 0.
SMOLDER_INLINE I32 truncate(F32 value) { return as<I32>(wasm_i32x4_trunc_sat_f32x4(as<v128_t>(value))); }

SMOLDER_INLINE I32 truncate(F64 a, F64 b) {
  return shuffle<0, 1, 4, 5>(as<I32>(wasm_i32x4_trunc_sat_f64x2_zero(as<v128_t>(a))),
                             as<I32>(wasm_i32x4_trunc_sat_f64x2_zero(as<v128_t>(b))));
}

/// The same for one value. A C++ cast would be undefined out of range.
template <class To>
SMOLDER_INLINE To truncateScalar(double value) {
  if constexpr (sizeof(To) == 4) return __builtin_wasm_trunc_saturate_s_i32_f64(value);
  if constexpr (To(-1) < 0) return __builtin_wasm_trunc_saturate_s_i64_f64(value);
  return __builtin_wasm_trunc_saturate_u_i64_f64(value);
}

/// The lanes of `a` and then `b` at half the width, saturating.
SMOLDER_INLINE I16 narrow(I32 a, I32 b) {
  return as<I16>(wasm_i16x8_narrow_i32x4(as<v128_t>(a), as<v128_t>(b)));
}
SMOLDER_INLINE I8 narrow(I16 a, I16 b) {
  return as<I8>(wasm_i8x16_narrow_i16x8(as<v128_t>(a), as<v128_t>(b)));
}

SMOLDER_INLINE F32 narrow(F64 a, F64 b) {
  v128_t low = wasm_f32x4_demote_f64x2_zero(as<v128_t>(a));
  v128_t high = wasm_f32x4_demote_f64x2_zero(as<v128_t>(b));
  // If the compiler saw the shuffle, it would convert each lane on its own.
  asm("" : "+r"(low), "+r"(high));
  return shuffle<0, 1, 4, 5>(as<F32>(low), as<F32>(high));
}

/// The same, wrapping.
SMOLDER_INLINE U16 lowHalves(U32 a, U32 b) {
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14>(as<U16>(a), as<U16>(b));
}
SMOLDER_INLINE U8 lowHalves(U16 a, U16 b) {
  return shuffle<0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30>(as<U8>(a), as<U8>(b));
}

SMOLDER_INLINE float sumLanes(F32 value) {
  value += shuffle<2, 3, 0, 1>(value, value);
  return value[0] + value[1];
}

template <class V>
SMOLDER_INLINE void transpose4x4(V& a, V& b, V& c, V& d) {
  const V lowAB = shuffle<0, 4, 1, 5>(a, b);
  const V highAB = shuffle<2, 6, 3, 7>(a, b);
  const V lowCD = shuffle<0, 4, 1, 5>(c, d);
  const V highCD = shuffle<2, 6, 3, 7>(c, d);
  a = shuffle<0, 1, 4, 5>(lowAB, lowCD);
  b = shuffle<2, 3, 6, 7>(lowAB, lowCD);
  c = shuffle<0, 1, 4, 5>(highAB, highCD);
  d = shuffle<2, 3, 6, 7>(highAB, highCD);
}

}  // namespace smolder::simd
