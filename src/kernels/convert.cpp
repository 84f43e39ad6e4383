// Every pair of dtypes takes up to three steps: widen to a compute dtype, change between compute dtypes,
// and narrow. That needs some thirty loops where one per pair would need 156.
#include "kernels/convert.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "kernels/loop_nest.h"
#include "simd/half.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kChunk = 512;

template <class To, class Source>
SMOLDER_INLINE void generate(void* to, int count, Source vectorAt) {
  for (int i = 0; i < count; i += kLanes<To>) storeFirst(static_cast<To*>(to) + i, vectorAt(i), count - i);
}

template <class To, class From>
void convertVectors(void* to, const void* from, int count) {
  generate<To>(to, count, [=](int i) { return loadAs<To>(static_cast<const From*>(from) + i); });
}

/// The usual way into a model for pixels and samples, so it skips the stop at int32.
template <class From>
void floatsFromNarrow(void* to, const void* from, int count) {
  generate<float>(to, count, [=](int i) {
    return simd::convert<F32>(loadAs<int32_t>(static_cast<const From*>(from) + i));
  });
}

template <class To, class From>
void convertScalars(void* to, const void* from, int count) {
  for (int i = 0; i < count; ++i) {
    const From value = static_cast<const From*>(from)[i];
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      static_cast<To*>(to)[i] = truncateScalar<To>(value);
    } else {
      static_cast<To*>(to)[i] = static_cast<To>(value);
    }
  }
}

/// 64-bit integers to 32 bits, wrapping.
void keepLowWords(void* to, const void* from, int count) {
  const auto* source = static_cast<const double*>(from);
  generate<uint32_t>(to, count, [=](int i) { return lowWords(load(source + i), load(source + i + 2)); });
}

void widenFloat16(float* to, const uint16_t* from, int count) {
  for (int i = 0; i < count; i += 8) {
    if (count - i >= 8 && widenUsualFloat16(to + i, as<I16>(load(from + i)))) [[likely]]
      continue;
    generate<float>(to + i, std::min(8, count - i),
                    [=](int k) { return fromFloat16(loadHalves(from + i + k)); });
  }
}

void widen(void* to, const void* from, DType dtype, int count) {
  const auto* halves = static_cast<const uint16_t*>(from);
  switch (dtype) {
    case DType::Float16: return widenFloat16(static_cast<float*>(to), halves, count);
    case DType::Bfloat16:
      return generate<float>(to, count, [=](int i) { return fromBfloat16(loadHalves(halves + i)); });
    case DType::Int8: return convertVectors<int32_t, int8_t>(to, from, count);
    case DType::Int16: return convertVectors<int32_t, int16_t>(to, from, count);
    case DType::Uint16: return convertVectors<int32_t, uint16_t>(to, from, count);
    case DType::Uint32: return convertVectors<int64_t, uint32_t>(to, from, count);
    default: return convertVectors<int32_t, uint8_t>(to, from, count);
  }
}

template <class From>
void changeFrom(void* to, DType toType, const void* from, int count) {
  const auto* source = static_cast<const From*>(from);
  if constexpr (std::is_same_v<From, float>) {
    if (toType == DType::Int32)
      return generate<int32_t>(to, count, [=](int i) { return truncate(load(source + i)); });
  }
  if constexpr (std::is_same_v<From, int32_t>) {
    if (toType == DType::Int64) return convertVectors<int64_t, From>(to, from, count);
  }
  if constexpr (sizeof(From) == 4) {
    if (toType == DType::Float32) return convertVectors<float, From>(to, from, count);
    if (toType == DType::Float64) return convertVectors<double, From>(to, from, count);
  }
  if constexpr (std::is_same_v<From, double>) {
    if (toType == DType::Int32) {
      return generate<int32_t>(to, count,
                               [=](int i) { return truncate(load(source + i), load(source + i + 2)); });
    }
    if (toType == DType::Float32) {
      return generate<float>(to, count,
                             [=](int i) { return narrow(load(source + i), load(source + i + 2)); });
    }
  }
  if constexpr (sizeof(From) == 8 && std::is_integral_v<From>) {
    if (toType == DType::Int32) return keepLowWords(to, from, count);
  }
  switch (toType) {
    case DType::Float32: return convertScalars<float, From>(to, from, count);
    case DType::Float64: return convertScalars<double, From>(to, from, count);
    case DType::Int32: return convertScalars<int32_t, From>(to, from, count);
    case DType::Int64: return convertScalars<int64_t, From>(to, from, count);
    default: return convertScalars<uint64_t, From>(to, from, count);
  }
}

void change(void* to, DType toType, const void* from, DType fromType, int count) {
  switch (fromType) {
    case DType::Float32: return changeFrom<float>(to, toType, from, count);
    case DType::Float64: return changeFrom<double>(to, toType, from, count);
    case DType::Int32: return changeFrom<int32_t>(to, toType, from, count);
    case DType::Int64: return changeFrom<int64_t>(to, toType, from, count);
    default: return changeFrom<uint64_t>(to, toType, from, count);
  }
}

/// Writes the low bits of each lane that `wordsAt` gives.
template <class To, class Source>
SMOLDER_INLINE void pack(void* to, int count, Source wordsAt) {
  const auto halvesAt = [&](int i) { return lowHalves(as<U32>(wordsAt(i)), as<U32>(wordsAt(i + 4))); };
  if constexpr (sizeof(To) == 2) {
    generate<To>(to, count, halvesAt);
  } else {
    generate<To>(to, count, [&](int i) { return lowHalves(halvesAt(i), halvesAt(i + 8)); });
  }
}

void narrowFloat16(uint16_t* to, const float* from, int count) {
  for (int i = 0; i < count; i += 8) {
    if (count - i >= 8 && narrowUsualFloat16(to + i, load(from + i), load(from + i + 4))) [[likely]]
      continue;
    pack<uint16_t>(to + i, std::min(8, count - i), [=](int k) { return toFloat16(load(from + i + k)); });
  }
}

template <class T>
void clampTo(void* to, const void* from, int count, T low, T high) {
  const auto* source = static_cast<const T*>(from);
  generate<T>(to, count, [=](int i) { return fastMin(fastMax(load(source + i), splat(low)), splat(high)); });
}

void narrowTo(void* to, DType dtype, const void* from, int count) {
  const auto* floats = static_cast<const float*>(from);
  const auto* words = static_cast<const int32_t*>(from);
  switch (dtype) {
    case DType::Float16: return narrowFloat16(static_cast<uint16_t*>(to), floats, count);
    case DType::Bfloat16:
      return pack<uint16_t>(to, count, [=](int i) { return toBfloat16(load(floats + i)); });
    case DType::Uint32: return keepLowWords(to, from, count);
    case DType::Int16:
    case DType::Uint16: return pack<uint16_t>(to, count, [=](int i) { return load(words + i); });
    default: return pack<uint8_t>(to, count, [=](int i) { return load(words + i); });
  }
}

/// A float is nonzero when any bit but its sign is set, so integer tests serve every dtype.
void testNonzero(void* to, const void* from, DType dtype, int count) {
  const uint64_t ignored = isFloat(dtype) ? uint64_t{1} << (8 * itemSize(dtype) - 1) : 0;
  if (itemSize(dtype) == 4) {
    const auto* words = static_cast<const uint32_t*>(from);
    const auto kept = static_cast<uint32_t>(~ignored);
    return pack<uint8_t>(to, count, [=](int i) { return ((load(words + i) & kept) != 0) & 1; });
  }
  for (int i = 0; i < count; ++i)
    static_cast<bool*>(to)[i] = (static_cast<const uint64_t*>(from)[i] & ~ignored) != 0;
}

/// From bool or an 8- or 16-bit integer to another of them, without passing through 32 bits.
void convertNarrow(void* to, DType toType, const void* from, DType fromType, int count) {
  if (itemSize(toType) == 2) {
    return fromType == DType::Int8 ? convertVectors<int16_t, int8_t>(to, from, count)
                                   : convertVectors<int16_t, uint8_t>(to, from, count);
  }
  const auto* halves = static_cast<const uint16_t*>(from);
  generate<uint8_t>(to, count, [=](int i) {
    if (itemSize(fromType) == 1) return as<U8>(load(static_cast<const uint8_t*>(from) + i) != 0) & 1;
    const U16 first = load(halves + i);
    const U16 second = load(halves + i + 8);
    // Saturation keeps a nonzero value nonzero.
    return toType == DType::Bool ? as<U8>(narrow(as<I16>(first), as<I16>(second)) != 0) & 1
                                 : lowHalves(first, second);
  });
}

void convertChunk(void* to, DType toType, const void* from, DType fromType, int count) {
  alignas(16) uint64_t first[kChunk + 16];
  alignas(16) uint64_t second[kChunk + 16];
  const DType source = widened(fromType);
  const DType target = widened(toType);
  if (source != fromType) {
    if (source == toType) return widen(to, from, fromType, count);
    widen(first, from, fromType, count);
    from = first;
  }
  if (toType == DType::Bool) return testNonzero(to, from, source, count);
  if (source != target) {
    if (target == toType) return change(to, toType, from, source, count);
    change(second, target, from, source, count);
    from = second;
  }
  if (isFloat(source) && isInteger(toType)) {
    const int64_t span = int64_t{1} << (8 * itemSize(toType));
    const int64_t low = isUnsigned(toType) ? 0 : -span / 2;
    if (target == DType::Int64) {
      clampTo<int64_t>(first, from, count, low, low + span - 1);
    } else {
      clampTo(first, from, count, static_cast<int32_t>(low), static_cast<int32_t>(low + span - 1));
    }
    from = first;
  }
  narrowTo(to, toType, from, count);
}

}  // namespace

void convert(void* to, DType toType, const void* from, DType fromType, int count) {
  const bool keepsBits = toType == fromType ||
                         (isInteger(toType) && !isFloat(fromType) && itemSize(toType) == itemSize(fromType));
  if (keepsBits) return void(std::memcpy(to, from, static_cast<size_t>(count) * itemSize(toType)));
  if (toType <= DType::Int16 && fromType <= DType::Int16)
    return convertNarrow(to, toType, from, fromType, count);
  if (toType == DType::Float32 && fromType <= DType::Uint8) return floatsFromNarrow<uint8_t>(to, from, count);
  if (toType == DType::Float32 && fromType == DType::Int16) return floatsFromNarrow<int16_t>(to, from, count);
  for (int done = 0; done < count;) {
    const int length = std::min(kChunk, count - done);
    convertChunk(advance(to, done, itemSize(toType)), toType, advance(from, done, itemSize(fromType)),
                 fromType, length);
    done += length;
  }
}

}  // namespace smolder::kernels
