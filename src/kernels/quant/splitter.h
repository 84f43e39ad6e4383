// How a vector of codes becomes operands of the dot product.
#pragma once

#include "kernels/quant/tiles.h"
#include "simd/integer.h"
#include "simd/lanes.h"

namespace smolder::kernels::quant {

/// The same 16 bits throughout a vector that stays outside loops.
SMOLDER_INLINE simd::U16 repeated(uint32_t bits) {
  return simd::as<simd::U16>(simd::constant(bits * 0x10001U));
}

/// Gives `kParts` operands, one for each word of activations, which together cover `kDepth` of the depth.
template <bool IsWide, CodeWidth Width>
class Splitter {
 public:
  static constexpr int kDepth = 8 >> static_cast<int>(Width);
  static constexpr int kParts = kDepth / (IsWide ? 2 : 4);

  SMOLDER_INLINE explicit Splitter(uint8_t flip)
      : mask_(repeated(Width == CodeWidth::Nibbles ? (IsWide ? 0xf : 0xf0f)
                                                   : (IsWide ? 0xff : flip * 0x101))) {}

  SMOLDER_INLINE simd::U16 operator()(simd::U16 codes, int part) const {
    if constexpr (Width == CodeWidth::Shorts) {
      return codes;
    } else if constexpr (IsWide) {
      // Nibbles keep their higher neighbours above them: see `Rounding::isTelescoped`.
      return part == 0 ? codes & mask_ : codes >> (part == 1 ? 8 : part == 2 ? 4 : 12);
    } else {
      return Width == CodeWidth::Bytes ? codes ^ mask_ : codes >> (4 * part) & mask_;
    }
  }

 private:
  simd::U16 mask_;
};

template <bool IsWide>
SMOLDER_INLINE simd::I32 addDot(simd::I32 sums, simd::I32 activations, simd::U16 operand) {
  using namespace simd;
  if constexpr (IsWide) {
    return sums + dotPairs(as<I16>(activations), as<I16>(operand));
  } else {
    return addDotQuads(sums, as<I8>(activations), as<U8>(operand));
  }
}

}  // namespace smolder::kernels::quant
