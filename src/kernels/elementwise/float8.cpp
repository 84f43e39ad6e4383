#include "kernels/elementwise/float8.h"

#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

struct Encoding {
  uint8_t mantissaBits;
  uint8_t bias;
  /// The largest finite code, without its sign.
  uint8_t largest;
};

constexpr Encoding kEncodings[] = {{3, 7, 0x7e}, {3, 8, 0x7f}, {2, 15, 0x7b}, {2, 16, 0x7f}, {0, 127, 0xfe}};

}  // namespace

void widenFloat8(Float8 format, const uint8_t* from, uint16_t* to, int count) {
  const auto [mantissaBits, bias, largest] = kEncodings[static_cast<int>(format)];
  const bool isUnsigned = format == Float8::E8m0;
  const int signBit = isUnsigned ? 0 : 0x80;
  const int infinityCode = format == Float8::E5m2 ? 0x7c : -1;
  const int nanCode = largest == 0x7f ? 0x80 : -1;
  // Subnormals count in steps of 2^(1 - bias - mantissaBits). E8M0 has none, but its least value is one in
  // float32.
  const float step = isUnsigned ? 0 : as<float>((128 - bias - mantissaBits) << 23);
  const int least = isUnsigned ? 1 << 22 : 0;
  for (int i = 0; i < count; i += 4) {
    const I32 code = loadBytes(from + i);
    const I32 magnitude = code & ~signBit;
    const I32 normal = (magnitude << (23 - mantissaBits)) + ((127 - bias) << 23);
    I32 bits = magnitude < 1 << mantissaBits ? as<I32>(convert<F32>(magnitude) * step) | least : normal;
    bits = ((magnitude > largest) | (code == nanCode)) ? splat(0x7fc00000) : bits;
    bits = magnitude == infinityCode ? splat(0x7f800000) : bits;
    const U32 halves = as<U32>(bits | (code & signBit) << 24) >> 16;
    storeBytes(to + i, as<U8>(lowHalves(halves, halves)), count - i < 4 ? 2 * (count - i) : 8);
  }
}

}  // namespace smolder::kernels
