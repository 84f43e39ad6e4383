// The integer microkernels. A vector of codes holds one word for each of 4 columns, and meets one word of a
// row's activations in every lane, so no sum crosses lanes and the scales of 4 columns apply at once.
#include "kernels/quant/tiles.h"

#include <algorithm>

#include "kernels/gemm/vectors.h"
#include "kernels/quant/splitter.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;

/// The integer sums of one segment, for `Rows` rows and the two halves of a panel.
template <bool IsWide, CodeWidth Width, int Rows>
struct SegmentSums {
  using Split = Splitter<IsWide, Width>;

  SMOLDER_INLINE static I32 wordAt(const int32_t* words, int index, int row) {
    return Rows == 1 ? load(words + index * kTileSlots) : loadWord(words + index * kTileSlots + row);
  }
  SMOLDER_INLINE F32 scaleOf(int row) const { return as<F32>(wordAt(header, kScaleWord, row)); }
  SMOLDER_INLINE I32 activationSum(int row) const { return wordAt(header, kSumWord, row); }

  SMOLDER_INLINE explicit SegmentSums(const int32_t*& words) : header(words) {
    words += kHeaderWords * kTileSlots;
    SMOLDER_EACH(row, Rows) sums[row][0] = sums[row][1] = wordAt(header, kStartWord, row);
  }

  SMOLDER_INLINE void subtractZeroPoints(const float* shifts) {
    SMOLDER_EACH(half, 2) {
      const I32 zeroPoints = roundSmall(load(shifts + 4 * half));
      SMOLDER_EACH(row, Rows) sums[row][half] -= zeroPoints * activationSum(row);
    }
  }

  /// Binaryen and the V8 of Node 20 move all loads ahead of the arithmetic, and the registers run out. A
  /// store that needs the sums so far keeps them from it.
  template <bool HasOdd>
  SMOLDER_INLINE void fence() const {
    [[maybe_unused]] volatile I32 sink;
    SMOLDER_EACH(half, 2) {
      SMOLDER_EACH(row, Rows) sink = sums[row][half];
      if (HasOdd) sink = odd[half];
    }
  }

  template <int Depth>
  SMOLDER_INLINE void add(const Split& split, const uint16_t*& codes, const int32_t*& words) {
    constexpr bool kHasOdd = Rows == 1 && !(IsWide && Depth == kUsualSegment);
    SMOLDER_EACH(step, Depth / Split::kDepth) {
      U16 packed[2];
      SMOLDER_EACH(part, Split::kParts) {
        const int word = step * Split::kParts + part;
        if (Rows < kTileSlots && word > 0 && word * Rows % 4 == 0) fence<kHasOdd>();
        if (part == 0) SMOLDER_EACH(half, 2) packed[half] = load(codes + 8 * half);
        const U16 operands[] = {split(packed[0], part), split(packed[1], part)};
        SMOLDER_EACH(row, Rows) {
          const I32 activations = wordAt(words, 0, row);
          SMOLDER_EACH(half, 2) {
            I32& sum = kHasOdd && word % 2 == 1 ? odd[half] : sums[row][half];
            sum = addDot<IsWide>(sum, activations, operands[half]);
            pin(sum);
          }
        }
        words += kTileSlots;
      }
      codes += 16;
    }
  }

  SMOLDER_INLINE F32 total(int row, int half) const { return convert<F32>(sums[row][half] + odd[half]); }

  const int32_t* header;
  I32 sums[Rows][2];
  /// A lone row has too few sums to hide the latency of adding to them, so every other word goes here.
  I32 odd[2] = {};
};

/// Applies the scales that span the depth, adds the bias, and stores the two halves of `count` rows.
[[gnu::noinline]] void finishTile(const Strip& strip, const volatile F32* totals, const float* scales,
                                  int firstRow, int count, int col) {
  for (const int end = std::min(col + kCellSide, strip.cols); col < end; col += 4, scales += 4, ++totals) {
    const F32 scale = strip.segmentsPerGroup > 0 ? splat(1.0F) : load(scales);
    const F32 bias = strip.bias != nullptr ? load(strip.bias + col) : F32{};
    float* out = strip.out + firstRow * strip.outStride + col;
    const int stride = strip.outStride;
    for (int row = 0; row < count; ++row)
      storeFirst(out + row * stride, totals[2 * row] * scale + bias, end - col);
  }
}

/// The inner loop takes `Pass` of the depth at a time. If that is `kUsualSegment`, so is every segment.
template <bool IsWide, CodeWidth Width, int Rows, int Pass>
void multiplyTiles(const Strip& strip) {
  using Sums = SegmentSums<IsWide, Width, Rows>;
  // With many rows the totals stay in memory, which leaves the registers to the integer sums.
  using Total = std::conditional_t<Rows == kTileSlots, volatile F32, F32>;
  constexpr bool kIsUsual = Pass == kUsualSegment;
  const typename Sums::Split split(strip.flip);
  const int depth = strip.rounding->paddedDepth();
  const int segment = kIsUsual ? Pass : strip.rounding->segment;
  const auto tileWords = static_cast<uint32_t>(strip.rounding->tileBytes() / 4);
  const Coding coding = strip.coding;
  const int segmentsPerGroup = strip.segmentsPerGroup;
  const int32_t* tile = strip.tiles;
  // A tile runs on through all panels, since to turn back at each would stop the prefetcher.
  for (int firstRow = 0; firstRow < strip.rows; firstRow += Rows, tile += tileWords) {
    for (int panel = 0; panel * kCellSide < strip.cols; ++panel) {
      const float* firstScales = strip.scales + panel * strip.groupStride;
      const int32_t* words = tile;
      Total totals[Rows][2];
      SMOLDER_EACH(row, Rows) SMOLDER_EACH(half, 2) totals[row][half] = F32{};
      const auto* codes = reinterpret_cast<const uint16_t*>(strip.codes + panel * strip.panelBytes);
      const float* scales = firstScales;
      for (int left = depth, inGroup = segmentsPerGroup; left > 0; left -= segment) {
        Sums sums(words);
        if (coding == Coding::Affine) [[unlikely]]
          sums.subtractZeroPoints(scales + strip.toShifts);
        const uint16_t* end = codes + std::min(left, segment) * (16 / Sums::Split::kDepth);
        do {
          sums.template add<Pass>(split, codes, words);
        } while (!kIsUsual && codes != end);

        const auto addSums = [&](auto scaled) {
          SMOLDER_EACH(row, Rows) {
            const F32 rowScale = sums.scaleOf(row);
            SMOLDER_EACH(half, 2)
            totals[row][half] = madd(scaled(sums.total(row, half), half), rowScale, totals[row][half]);
          }
        };
        const auto goBackIfRepeated = [&] {
          if (sums.header[kRepeatWord * kTileSlots] == 0) [[likely]]
            return false;
          codes -= std::min(left, segment) * (16 / Sums::Split::kDepth);
          left += segment;
          return true;
        };
        if (segmentsPerGroup == 0) {
          addSums([](F32 sum, int /*half*/) { return sum; });
          goBackIfRepeated();
          continue;
        }
        const F32 groupScales[] = {load(scales), load(scales + 4)};
        addSums([&](F32 sum, int half) { return sum * groupScales[half]; });
        if (coding == Coding::Offset) [[unlikely]] {
          const float* offsets = scales + strip.toShifts;
          SMOLDER_EACH(row, Rows) {
            const F32 sum = convert<F32>(sums.activationSum(row)) * sums.scaleOf(row);
            SMOLDER_EACH(half, 2) totals[row][half] = madd(load(offsets + 4 * half), sum, totals[row][half]);
          }
        }
        if (goBackIfRepeated() || (!kIsUsual && --inGroup > 0)) continue;
        inGroup = segmentsPerGroup;
        scales += kCellSide;
      }
      volatile F32 spilled[Rows][2];
      if constexpr (Rows < kTileSlots)
        SMOLDER_EACH(row, Rows) SMOLDER_EACH(half, 2) spilled[row][half] = totals[row][half];
      finishTile(strip, Rows < kTileSlots ? spilled[0] : totals[0], firstScales, firstRow,
                 std::min(Rows, strip.rows - firstRow), panel * kCellSide);
    }
  }
}

using StripKernel = void (*)(const Strip&);

}  // namespace

void multiplyStrip(const Strip& strip, CodeWidth width, int height) {
  using enum CodeWidth;
  const Rounding& rounding = *strip.rounding;
  const bool isUsual = height == 1 && rounding.segment == kUsualSegment &&
                       rounding.paddedDepth() % kUsualSegment == 0 && strip.segmentsPerGroup <= 1;
  // By the width of the codes, and then for heights 1, 2 and 4 and for a lone row of usual segments. Longer
  // passes would not keep their sums in registers.
  const auto run = [&](const StripKernel(&kernels)[2][4]) {
    kernels[width == Nibbles ? 0 : 1][isUsual ? 3 : height / 2](strip);
  };
  if constexpr (kRelaxed) {
    static constexpr StripKernel kNarrow[2][4] = {
        {multiplyTiles<false, Nibbles, 1, 16>, multiplyTiles<false, Nibbles, 2, 8>,
         multiplyTiles<false, Nibbles, 4, 8>, multiplyTiles<false, Nibbles, 1, 32>},
        {multiplyTiles<false, Bytes, 1, 16>, multiplyTiles<false, Bytes, 2, 8>,
         multiplyTiles<false, Bytes, 4, 4>, multiplyTiles<false, Bytes, 1, 32>}};
    if (!rounding.isWide) return run(kNarrow);
  }
  static constexpr StripKernel kWide[2][4] = {
      {multiplyTiles<true, Nibbles, 1, 8>, multiplyTiles<true, Nibbles, 2, 8>,
       multiplyTiles<true, Shorts, 4, 2>, multiplyTiles<true, Nibbles, 1, 32>},
      {multiplyTiles<true, Bytes, 1, 8>, multiplyTiles<true, Bytes, 2, 4>, multiplyTiles<true, Shorts, 4, 2>,
       multiplyTiles<true, Bytes, 1, 8>}};
  run(kWide);
}

bool hasByteDot() { return kRelaxed; }

int exactSignFlip() {
  // It is decided once, since an engine's compilers need not agree on every value: on Arm, one of V8's sums
  // pairs in 16 bits. The outermost values on which they do agree show both the sign and any saturation.
  static const int flip = [] {
    if constexpr (kRelaxed) {
      const auto timesLowest = [](uint32_t code) {
        return addDotQuads(I32{}, as<I8>(repeated(0x8181)), as<U8>(repeated(code * 0x101)))[0];
      };
      if (timesLowest(0xff) == 4 * -127 * 255) return 0;
      if (timesLowest(0xff) == 4 * -127 * -1 && timesLowest(0x80) == 4 * -127 * -128) return 0x80;
    }
    return -1;
  }();
  return flip;
}

}  // namespace smolder::kernels::quant
