// Reads a stored matrix as its transpose: the rows of a cell are then depth, and its columns are outputs.
#include <algorithm>

#include "kernels/gemm/vectors.h"
#include "kernels/quant/splitter.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;

/// The columns whose sums are kept at a time.
constexpr int kMostCols = 2048;

/// A cell is 4 squares of 4 by 4 codes. Transposed, each is a vector of a panel of bytes.
template <bool IsNibbles>
struct Squares {
  static constexpr int kCellBytes = IsNibbles ? 32 : 64;

  SMOLDER_INLINE U16 operator()(const uint8_t* cell, int depthHalf, int colHalf) const {
    const U16 square =
        as<U16>(pickBytes(load(cell + 16 * depthHalf + (IsNibbles ? 0 : 32 * colHalf)), order));
    return IsNibbles ? square >> (4 * colHalf) & mask : square;
  }

  U16 mask = repeated(0xf0f);
  U8 order = U8{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15} ^ as<U8>(repeated(0));
};

template <bool IsNibbles>
void transposeCells(uint8_t* to, uint32_t toStride, int count, const uint8_t* panel, const Scheme& scheme) {
  const Squares<IsNibbles> squares;
  const uint32_t panelBytes = scheme.panelBytes();
  for (int left = scheme.lines; left > 0; left -= kCellSide, panel += panelBytes, to += 64) {
    for (int i = 0; i < count; ++i) {
      U16 cell[4];
      SMOLDER_EACH(square, 4) cell[square] = squares(panel + i * squares.kCellBytes, square / 2, square % 2);
      SMOLDER_EACH(square, 4) store(to + i * toStride + 16 * square, as<U8>(cell[square]));
    }
  }
}

/// Adds 8 of the depth to the sums of `count` cells in a row, and gives the activations that follow.
template <bool IsWide, bool IsNibbles>
const int32_t* addCells(I32* sums, int count, const uint8_t* cell, const int32_t* words, uint8_t flip) {
  using Split = Splitter<IsWide, CodeWidth::Bytes>;
  const Split split(flip);
  const Squares<IsNibbles> squares;
  I32 activations[2][Split::kParts];
  SMOLDER_EACH(half, 2) SMOLDER_EACH(part, Split::kParts) {
    activations[half][part] = load(words);
    words += kTileSlots;
  }
  for (const I32* end = sums + 2 * count; sums != end; sums += 2, cell += squares.kCellBytes) {
    U16 codes[4];
    SMOLDER_EACH(square, 4) codes[square] = squares(cell, square % 2, square / 2);
    SMOLDER_EACH(colHalf, 2) {
      I32 sum = sums[colHalf];
      SMOLDER_EACH(half, 2) SMOLDER_EACH(part, Split::kParts) {
        sum = addDot<IsWide>(sum, activations[half][part], split(codes[2 * colHalf + half], part));
      }
      sums[colHalf] = sum;
    }
  }
  return words;
}

}  // namespace

void transposePanels(uint8_t* to, uint32_t toStride, int count, const Packed& from, int firstCell) {
  const Scheme& scheme = from.scheme;
  auto* kernel = scheme.bits == 4 ? transposeCells<true> : transposeCells<false>;
  kernel(to, toStride, count, from.codes + firstCell * scheme.cellBytes(), scheme);
}

void multiplyTransposedRow(const Strip& strip, const Packed& from, int firstCell) {
  const Scheme& scheme = from.scheme;
  const Rounding& rounding = *strip.rounding;
  auto* add = scheme.bits == 4 ? addCells<true, true> : addCells<true, false>;
  if constexpr (kRelaxed) {
    if (!rounding.isWide) add = scheme.bits == 4 ? addCells<false, true> : addCells<false, false>;
  }
  const int zeroPoint = strip.coding == Coding::Affine ? static_cast<int>(strip.scales[strip.toShifts]) : 0;
  I32 sums[kMostCols / 4];
  F32 totals[kMostCols / 4];
  for (int first = 0; first < strip.cols; first += kMostCols) {
    const int cols = std::min(kMostCols, strip.cols - first);
    const int cells = ceilDiv(cols, kCellSide);
    std::fill_n(sums, 2 * cells, I32{});
    std::fill_n(totals, 2 * cells, F32{});
    const uint8_t* cell = from.codes + (firstCell + first / kCellSide) * scheme.cellBytes();
    const int32_t* words = strip.tiles;
    for (int left = rounding.depth; left > 0; left -= rounding.segment) {
      const auto headerWord = [header = words](HeaderWord word) { return load(header + word * kTileSlots); };
      words += kHeaderWords * kTileSlots;
      const uint8_t* firstCellOfSegment = cell;
      for (int k = 0; k < std::min(left, rounding.segment); k += kCellSide, cell += scheme.panelBytes())
        words = add(sums, cells, cell, words, strip.flip);
      const I32 start = headerWord(kStartWord) - zeroPoint * headerWord(kSumWord);
      const F32 rowScale = as<F32>(headerWord(kScaleWord));
      for (int i = 0; i < 2 * cells; ++i) {
        totals[i] = madd(convert<F32>(sums[i] + start), rowScale, totals[i]);
        sums[i] = I32{};
      }
      if (headerWord(kRepeatWord)[0] != 0) {
        cell = firstCellOfSegment;
        left += rounding.segment;
      }
    }
    for (int col = 0; col < cols; col += 4) {
      const F32 bias = strip.bias != nullptr ? load(strip.bias + first + col) : F32{};
      storeFirst(strip.out + first + col, totals[col / 4] * strip.scales[0] + bias, cols - col);
    }
  }
}

}  // namespace smolder::kernels::quant
