// Panels in other forms than the stored one, made a few at a time as a product needs them.
#include "kernels/gemm_vectors.h"
#include "kernels/quant/splitter.h"

namespace smolder::kernels {
namespace {

using namespace simd;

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

/// A cell is 4 squares of 4 by 4 codes. Each is transposed, and two change places.
template <bool IsNibbles>
void transposeCells(uint8_t* to, uint32_t toStride, int count, const uint8_t* panel, const Scheme& scheme) {
  const U8 mask = as<U8>(repeated(0xf0f));
  const U8 order = U8{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15} ^ as<U8>(repeated(0));
  const uint32_t panelBytes = scheme.panelBytes();
  for (int left = scheme.lines; left > 0; left -= kCellSide, panel += panelBytes, to += 64) {
    const uint8_t* cell = panel;
    for (uint8_t* place = to; place != to + count * toStride;
         place += toStride, cell += IsNibbles ? 32 : 64) {
      SMOLDER_EACH(half, 2) {
        const U8 square = pickBytes(load(cell + 16 * half), order);
        store(place + 32 * half, IsNibbles ? square & mask : square);
        store(place + 32 * half + 16, IsNibbles ? as<U8>(as<U16>(square) >> 4) & mask
                                                : pickBytes(load(cell + 32 + 16 * half), order));
      }
    }
  }
}

}  // namespace

void widenPanel(uint8_t* to, const uint8_t* from, int cells, CodeWidth width, bool toShorts) {
  using enum CodeWidth;
  auto* kernel = width == Bytes ? widen<true, Bytes> : widen<true, Nibbles>;
  if (kRelaxed && !toShorts) kernel = widen<false, Nibbles>;
  kernel(reinterpret_cast<uint16_t*>(to), reinterpret_cast<const uint16_t*>(from), cells);
}

void transposePanels(uint8_t* to, uint32_t toStride, int count, const Packed& from, int firstCell) {
  const Scheme& scheme = from.scheme;
  auto* kernel = scheme.bits == 4 ? transposeCells<true> : transposeCells<false>;
  kernel(to, toStride, count, from.codes + firstCell * scheme.cellBytes(), scheme);
}

}  // namespace smolder::kernels
