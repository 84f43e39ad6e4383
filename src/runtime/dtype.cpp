#include "runtime/dtype.h"

#include "runtime/error.h"

namespace smolder {

const char* nameOf(DType dtype) {
  static constexpr const char* kNames[] = {"bool",     "uint8",   "int8",    "uint16", "int16",
                                           "uint32",   "int32",   "uint64",  "int64",  "float16",
                                           "bfloat16", "float32", "float64", "qint8",  "qint4"};
  return kNames[static_cast<int>(dtype)];
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (isHalf(low) && isHalf(high)) return DType::Float32;
  const bool mixesSigns = isInteger(high) && isInteger(low) && isUnsigned(low) != isUnsigned(high);
  if (!mixesSigns || (isUnsigned(low) && itemSize(low) < itemSize(high))) return high;
  const DType unsignedOne = isUnsigned(low) ? low : high;
  if (unsignedOne == DType::Uint64) {
    fail(Fault::DType, "no dtype holds both {} and {}; cast one of them first", a, b);
  }
  constexpr int kToNextWiderSigned = 3;
  return static_cast<DType>(static_cast<int>(unsignedOne) + kToNextWiderSigned);
}

bool holds(DType dtype, double value) {
  const auto half = static_cast<double>(uint64_t{1} << (8 * itemSize(dtype) - 1));
  return isUnsigned(dtype) ? value >= 0 && value < 2 * half : value >= -half && value < half;
}

}  // namespace smolder
