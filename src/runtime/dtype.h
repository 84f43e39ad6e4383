// Element types.
#pragma once

#include <cstdint>

namespace smolder {

enum class DType : uint8_t {
  Bool,
  Uint8,
  Int8,
  Uint16,
  Int16,
  Uint32,
  Int32,
  Uint64,
  Int64,
  Float16,
  Bfloat16,
  Float32,
  Float64,
  Qint8,
  Qint4,
};

constexpr bool isInteger(DType dtype) { return dtype >= DType::Uint8 && dtype <= DType::Int64; }
constexpr bool isUnsigned(DType dtype) { return isInteger(dtype) && static_cast<int>(dtype) % 2 == 1; }
constexpr bool isFloat(DType dtype) { return dtype >= DType::Float16 && dtype <= DType::Float64; }
constexpr bool isHalf(DType dtype) { return dtype == DType::Float16 || dtype == DType::Bfloat16; }
constexpr bool isQuantized(DType dtype) { return dtype >= DType::Qint8; }

/// Bytes per element of a dtype that is not quantized.
constexpr int itemSize(DType dtype) { return "\1\1\1\2\2\4\4\10\10\2\2\4\10\1\1"[static_cast<int>(dtype)]; }

/// The dtype that kernels compute in: float32, float64, int32, int64 or uint64. It holds every value.
constexpr DType widened(DType dtype) {
  if (isHalf(dtype)) return DType::Float32;
  if (dtype == DType::Uint32) return DType::Int64;
  return dtype < DType::Int32 ? DType::Int32 : dtype;
}

/// What a function of real numbers gives for this dtype.
constexpr DType floating(DType dtype) { return isFloat(dtype) ? dtype : DType::Float32; }

const char* nameOf(DType dtype);

/// PyTorch's promotion, extended to the wide unsigned dtypes as NumPy does it.
DType promote(DType a, DType b);

/// Whether an integer dtype has the whole number `value` in its range.
bool holds(DType dtype, double value);

}  // namespace smolder
