#include "kernels/quant/gguf_blocks.h"

#include <algorithm>

#include "kernels/quant/codes.h"
#include "simd/half.h"
#include "simd/integer.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;
using enum GgufScales;
using enum GgufCodebook;

// With offsets, codes count from the middle of their range: see Coding::Offset.
// clang-format off
constexpr GgufType kTypes[] = {
  // id, length, bytes, bits, group, hasOffsets, codes, scales, scaleOffset, factors, codebook
  {2,   32,  18, 4,  32, false, {{2, 4, 16},  {},           8},   Half, 0},                                  // Q4_0
  {3,   32,  20, 4,  32, true,  {{4, 4, 16},  {},           8},   Half, 0},                                  // Q4_1
  {6,   32,  22, 8,  32, false, {{6, 4, 16},  {2, 1, 1},    16},  Half, 0},                                  // Q5_0
  {7,   32,  24, 8,  32, true,  {{8, 4, 16},  {4, 1, 1},    128}, Half, 0},                                  // Q5_1
  {8,   32,  34, 8,  32, false, {{2, 8, 32},  {},           0},   Half, 0},                                  // Q8_0
  {10, 256,  84, 4,  16, true,  {{16, 2, 32}, {},           8},   Field, 80, {{0, 4, 16}, {}, 0}},           // Q2_K
  {11, 256, 110, 4,  16, false, {{32, 2, 32}, {0, 1, 32},   4},   Field, 108, {{96, 4, 8}, {104, 2, 4}, 32}},// Q3_K
  {12, 256, 144, 4,  32, true,  {{16, 4, 32}, {},           8},   SixBits, 0},                               // Q4_K
  {13, 256, 176, 8,  32, true,  {{48, 4, 32}, {16, 1, 32},  128}, SixBits, 0},                               // Q5_K
  {14, 256, 210, 8,  16, false, {{0, 4, 64},  {128, 2, 32}, 32},  Field,  208, {{192, 8, 16}, {}, 0}},       // Q6_K
  {20,  32,  18, 8,  32, false, {{2, 4, 16},  {},           0},   Half, 0, {}, NonLinear},                   // IQ4_NL
  {23, 256, 136, 8,  32, false, {{8, 4, 16},  {},           0},   Field, 0, {{4, 4, 1}, {2, 2, 1}, 32}, NonLinear}, // IQ4_XS
  {35, 256,  66, 4, 256, false, {{0, 2, 32},  {},           1},   Half, 64},                                 // TQ2_0
  {39,  32,  17, 8,  32, false, {{1, 4, 16},  {},           0},   Exponent, 0, {}, Float4},                  // MXFP4
};

/// What a nibble stands for. The 4-bit floats are doubled, which makes them whole, and their scale is halved.
constexpr int8_t kCodebooks[][16] = {
  {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
  {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12},
};
// clang-format on

/// The elements that are taken apart at a time, and the fewest that share a scale.
constexpr int kSpan = 2048;
constexpr int kShortestGroup = 16;
constexpr int kLongestBlock = 256;

/// The byte of a block that holds a number, and the number's lowest bit in it.
struct Place {
  uint8_t byte;
  uint8_t shift;
};

[[gnu::noinline]] Place placeOf(BitField field, int index) {
  if (field.width == 0) return {};
  const int bit = index / field.run * field.width;
  return {static_cast<uint8_t>(field.offset + bit / 8 * field.run + index % field.run),
          static_cast<uint8_t>(bit % 8)};
}

/// The places of the first `count` numbers, `step` apart, which are the same in every block.
struct Places {
  [[gnu::noinline]] Places(const SplitField& field, int count, int step) {
    for (int i = 0; i < count; ++i)
      low[i] = placeOf(field.low, i * step), high[i] = placeOf(field.high, i * step);
  }

  Place low[2 * kLongestBlock / kShortestGroup];
  Place high[2 * kLongestBlock / kShortestGroup];
};

/// 16 neighbouring numbers.
SMOLDER_INLINE U8 unpack(const uint8_t* block, BitField field, Place place) {
  if (field.run == 1) {  // The fifth bits of Q5_0 and Q5_1, which lie side by side.
    const U8 bytes = as<U8>(loadWord(block + place.byte));
    const U8 spread = shuffle<0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1>(bytes, bytes);
    return as<U8>((spread & as<U8>(splat(0x8040201008040201ULL))) != 0) & 1;
  }
  return as<U8>(as<U16>(load(block + place.byte)) >> place.shift) &
         static_cast<uint8_t>((1 << field.width) - 1);
}

void unpackCodes(const GgufType& type, const Places& places, const uint8_t* block, uint8_t* out) {
  const SplitField codes = type.codes;
  for (int i = 0; i < type.length / 16; ++i) {
    U8 value = unpack(block, codes.low, places.low[i]);
    if (codes.high.width > 0)
      value |= as<U8>(as<U16>(unpack(block, codes.high, places.high[i])) << codes.low.width);
    if (type.codebook != None) value = pickBytes(loadAs<uint8_t>(kCodebooks[type.codebook == Float4]), value);
    store(out + 16 * i, value - codes.zero);
  }
}

/// What the block's float16 is multiplied by. The indices past its groups give their minimums.
SMOLDER_INLINE int factorOf(const GgufType& type, const Places& places, const uint8_t* block, int index) {
  if (type.scales == Half) return 1;
  if (type.scales == SixBits) {
    // Of the 8 scales, and of the 8 minimums, the last 4 keep their top bits above the first 4.
    const int isMinimum = index / 8;
    const int first = block[4 + 4 * isMinimum + index % 4];
    return index % 8 < 4 ? first & 63 : (block[12 + index % 4] >> 4 * isMinimum & 15) | first >> 6 << 4;
  }
  const auto [low, high, zero] = type.factors;
  const auto read = [block](BitField field, Place place) {
    return block[place.byte] >> place.shift & ((1 << field.width) - 1);
  };
  return static_cast<int8_t>((read(low, places.low[index]) | read(high, places.high[index]) << low.width) -
                             zero);
}

}  // namespace

const GgufType* findGgufType(int id) {
  for (const GgufType& type : kTypes)
    if (type.id == id) return &type;
  return nullptr;
}

void writeGgufBlocks(const Packed& to, const GgufType& type, int first, int count, const uint8_t* blocks) {
  const int groups = type.length / type.groupLength;
  const int tableCount = type.hasOffsets ? 2 : 1;
  const Places codePlaces(type.codes, type.length / 16, 16);
  const Places factorPlaces(type.factors, tableCount * groups, 1);
  const int most = kSpan / type.length;
  for (int done = 0; done < count; done += most) {
    uint8_t codes[kSpan];
    float tables[2][kSpan / kShortestGroup];  // Scales, and offsets.
    const int length = std::min(most, count - done);
    for (int i = 0; i < length; ++i, blocks += type.bytes) {
      unpackCodes(type, codePlaces, blocks, codes + i * type.length);
      const uint8_t* scale = blocks + type.scaleOffset;
      if (type.scales == Exponent) {
        // 2^(byte - 128), of which the least two are subnormal.
        tables[0][i] = as<float>(*scale < 2 ? 0x200000U << *scale : (*scale - 1U) << 23);
        continue;
      }
      for (int table = 0; table < tableCount; ++table, scale += 2) {
        const float half = fromFloat16(splat<uint32_t>(scale[0] | scale[1] << 8))[0];
        // Where there are factors, a block holds minimums to subtract; otherwise it holds an offset to add.
        const float base = table == 1 && type.scales != Half ? -half : half;
        for (int group = 0; group < groups; ++group)
          tables[table][i * groups + group] =
              base * factorOf(type, factorPlaces, blocks, table * groups + group);
      }
    }
    writeCodes(to, (first + done) * type.length, length * type.length, reinterpret_cast<int8_t*>(codes));
    writeGroups(to, (first + done) * groups, length * groups, tables[0], tables[1]);
  }
}

}  // namespace smolder::kernels::quant
