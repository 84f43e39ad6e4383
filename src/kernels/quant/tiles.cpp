// The integer microkernels. A vector of codes holds one word for each of 4 columns, and meets one word of a
// row's activations in every lane, so no sum crosses lanes and the scales of 4 columns apply at once.
#include "kernels/quant/tiles.h"

#include <algorithm>

#include "kernels/gemm_vectors.h"
#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Kept in memory: V8 would build a constant anew on each pass of a loop.
SMOLDER_INLINE U16 opaque(uint16_t value) {
  const volatile uint32_t word = value * 0x10001U;
  return as<U16>(splat<uint32_t>(word));
}

/// Splits a vector of codes into `kParts` operands of the dot product, one for each word of activations.
template <bool IsWide, CodeWidth Width>
struct Splitter {
  static constexpr int kDepth = 8 >> static_cast<int>(Width);
  static constexpr int kParts = kDepth / (IsWide ? 2 : 4);

  SMOLDER_INLINE explicit Splitter(uint8_t flip)
      : mask(opaque(Width == CodeWidth::Nibbles ? (IsWide ? 0xf : 0xf0f)
                    : IsWide                    ? 0xff
                                                : flip * 0x101)) {}

  SMOLDER_INLINE U16 operator()(U16 codes, int part) const {
    if constexpr (Width == CodeWidth::Shorts) return codes;
    if constexpr (Width == CodeWidth::Bytes)
      return !IsWide ? codes ^ mask : part == 0 ? codes & mask : codes >> 8;
    if constexpr (!IsWide) return codes >> (4 * part) & mask;
    return part == 3 ? codes >> 12 : codes >> (part == 1 ? 8 : 2 * part) & mask;
  }

  U16 mask;
};

template <bool IsWide>
SMOLDER_INLINE I32 addDot(I32 sums, I32 activations, U16 codes) {
  if constexpr (IsWide)
    return sums + dotPairs(as<I16>(activations), as<I16>(codes));
  else
    return addDotQuads(sums, as<I8>(activations), as<U8>(codes));
}

/// Scales, offsets and stores a tile's totals.
[[gnu::noinline]] void finishTile(const Strip& strip, const volatile F32* totals, int firstRow, int height) {
  const bool isScaled = strip.segmentsPerGroup > 0;
  const F32 scales[] = {isScaled ? splat(1.0F) : load(strip.scales),
                        isScaled ? splat(1.0F) : load(strip.scales + 4)};
  const F32 bias[] = {strip.bias != nullptr ? load(strip.bias) : F32{},
                      strip.bias != nullptr ? load(strip.bias + 4) : F32{}};
  const int end = std::min(firstRow + height, strip.rows);
  for (int row = firstRow; row < end; ++row, totals += 2) {
    float* out = strip.out + row * strip.outStride;
    storeFirst(out, totals[0] * scales[0] + bias[0], strip.cols);
    if (strip.cols > 4) storeFirst(out + 4, totals[1] * scales[1] + bias[1], strip.cols - 4);
  }
}

/// `Unroll` vectors of each half of the panel are taken in one pass of the inner loop.
template <bool IsWide, CodeWidth Width, int Rows, int Unroll>
void multiplyTiles(const Strip& strip) {
  using Split = Splitter<IsWide, Width>;
  const Split split(strip.flip);
  const int depth = strip.rounding->paddedDepth();
  const int segment = strip.rounding->segment;
  const Coding coding = strip.coding;
  const int segmentsPerGroup = strip.segmentsPerGroup;
  const int32_t* words = strip.tiles;
  for (int firstRow = 0; firstRow < strip.rows; firstRow += Rows) {
    // The totals are in memory, which leaves the registers to the integer sums.
    volatile F32 totals[Rows][2];
    SMOLDER_EACH(row, Rows) SMOLDER_EACH(half, 2) totals[row][half] = F32{};
    const auto* codes = reinterpret_cast<const uint16_t*>(strip.codes);
    const float* scales = strip.scales;
    const float* shifts = strip.shifts;
    for (int left = depth, inGroup = segmentsPerGroup; left > 0; left -= segment) {
      const int32_t* header = words;
      const auto headerWord = [&](HeaderWord word, int row) { return loadWord(header + word * Rows + row); };
      words += kHeaderWords * Rows;
      I32 sums[Rows][2];
      SMOLDER_EACH(row, Rows) sums[row][0] = sums[row][1] = headerWord(kStartWord, row);
      if (coding == Coding::Affine) {
        SMOLDER_EACH(half, 2) {
          const I32 zeroPoints = roundSmall(load(shifts + 4 * half));
          SMOLDER_EACH(row, Rows) sums[row][half] -= zeroPoints * headerWord(kSumWord, row);
        }
      }

      const uint16_t* end = codes + std::min(left, segment) * (16 / Split::kDepth);
      do {
        // A lone row has too few sums to hide the latency of adding to them, so a pass is summed apart first.
        I32 apart[2] = {};
        SMOLDER_EACH(step, Unroll) {
          const U16 packed[] = {load(codes), load(codes + 8)};
          codes += 16;
          SMOLDER_EACH(part, Split::kParts) {
            const U16 operands[] = {split(packed[0], part), split(packed[1], part)};
            SMOLDER_EACH(row, Rows) {
              const I32 activations = loadWord(words++);
              SMOLDER_EACH(half, 2) {
                I32& sum = Rows == 1 ? apart[half] : sums[row][half];
                sum = addDot<IsWide>(sum, activations, operands[half]);
                pin(sum);
              }
            }
          }
        }
        if constexpr (Rows == 1) SMOLDER_EACH(half, 2) sums[0][half] += apart[half];
      } while (codes != end);

      const auto addSums = [&](auto scaled) {
        SMOLDER_EACH(row, Rows) {
          const F32 step = as<F32>(headerWord(kScaleWord, row));
          SMOLDER_EACH(half, 2)
          totals[row][half] = madd(scaled(convert<F32>(sums[row][half]), half), step, totals[row][half]);
        }
      };
      if (segmentsPerGroup == 0) {
        addSums([](F32 sum, int /*half*/) { return sum; });
        continue;
      }
      const F32 groupScales[] = {load(scales), load(scales + 4)};
      addSums([&](F32 sum, int half) { return sum * groupScales[half]; });
      if (coding == Coding::Offset) {
        SMOLDER_EACH(row, Rows) {
          const F32 sum = convert<F32>(headerWord(kSumWord, row)) * as<F32>(headerWord(kScaleWord, row));
          SMOLDER_EACH(half, 2) totals[row][half] = madd(load(shifts + 4 * half), sum, totals[row][half]);
        }
      }
      if (--inGroup > 0) continue;
      inGroup = segmentsPerGroup;
      scales += kCellSide;
      shifts += kCellSide;
    }
    finishTile(strip, totals[0], firstRow, Rows);
  }
}

template <bool IsWide, CodeWidth Width>
void widen(uint16_t* to, const uint16_t* from, int cells) {
  using Split = Splitter<IsWide, Width>;
  const Split split(0);
  for (int left = cells * kCellSide; left > 0; left -= Split::kDepth, from += 16) {
    const U16 packed[] = {load(from), load(from + 8)};
    SMOLDER_EACH(part, Split::kParts) {
      store(to, split(packed[0], part));
      store(to + 8, split(packed[1], part));
      to += 16;
    }
  }
}

SMOLDER_INLINE U8 transposeBytes(U8 square) {
  return shuffle<0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15>(square, square);
}

using StripKernel = void (*)(const Strip&);

}  // namespace

void multiplyStrip(const Strip& strip, CodeWidth width, int height) {
  using enum CodeWidth;
  if constexpr (kRelaxed) {
    static constexpr StripKernel kNarrow[2][3] = {
        {multiplyTiles<false, Nibbles, 1, 2>, multiplyTiles<false, Nibbles, 2, 2>,
         multiplyTiles<false, Nibbles, 4, 2>},
        {multiplyTiles<false, Bytes, 1, 4>, multiplyTiles<false, Bytes, 2, 4>,
         multiplyTiles<false, Bytes, 4, 4>}};
    if (!strip.rounding->isWide) return kNarrow[static_cast<int>(width)][height / 2](strip);
  }
  static constexpr StripKernel kWide[2][2] = {
      {multiplyTiles<true, Nibbles, 1, 1>, multiplyTiles<true, Nibbles, 2, 1>},
      {multiplyTiles<true, Bytes, 1, 2>, multiplyTiles<true, Bytes, 2, 1>}};
  if (width == Shorts) return multiplyTiles<true, Shorts, 4, 1>(strip);
  kWide[static_cast<int>(width)][height / 2](strip);
}

void widenPanel(uint8_t* to, const uint8_t* from, int cells, CodeWidth width, bool toShorts) {
  using enum CodeWidth;
  auto* kernel = width == Bytes ? widen<true, Bytes> : widen<true, Nibbles>;
  if (kRelaxed && !toShorts) kernel = widen<false, Nibbles>;
  kernel(reinterpret_cast<uint16_t*>(to), reinterpret_cast<const uint16_t*>(from), cells);
}

void transposePanels(uint8_t* to, uint32_t toStride, int count, const Packed& from, int firstCell) {
  const bool isNibbles = from.scheme.bits == 4;
  const U8 mask = as<U8>(opaque(0xf0f));
  const int cellBytes = from.scheme.cellBytes();
  const uint32_t panelBytes = from.scheme.panelBytes();
  const uint8_t* panel = from.codes + firstCell * cellBytes;
  for (int left = from.scheme.lines; left > 0; left -= kCellSide, panel += panelBytes, to += 64) {
    for (int i = 0; i < count; ++i) {
      // A cell is 4 squares of 4 by 4 codes. Each is transposed, and two change places.
      const uint8_t* cell = panel + i * cellBytes;
      SMOLDER_EACH(half, 2) {
        const U8 square = transposeBytes(load(cell + 16 * half));
        uint8_t* place = to + i * toStride + 32 * half;
        store(place, isNibbles ? square & mask : square);
        store(place + 16,
              isNibbles ? as<U8>(as<U16>(square) >> 4) & mask : transposeBytes(load(cell + 32 + 16 * half)));
      }
    }
  }
}

bool hasByteDot() { return kRelaxed; }

int exactFlip() {
  if constexpr (kRelaxed) {
    // The outermost activations times the outermost codes show both the sign and any saturation.
    const I8 activations = as<I8>(opaque(0x8080));
    const U8 codes = as<U8>(opaque(0xffff));
    if (addDotQuads(I32{}, activations, codes)[0] == 4 * -128 * 255) return 0;
    const bool isSigned = addDotQuads(I32{}, activations, codes)[0] == 4 * -128 * -1;
    if (isSigned && addDotQuads(I32{}, activations, as<U8>(activations))[0] == 4 * -128 * -128) return 0x80;
  }
  return -1;
}

}  // namespace smolder::kernels
