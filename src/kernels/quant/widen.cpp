// Splits the codes of a panel once, for all the tall tiles that it will meet.
#include "kernels/gemm/vectors.h"
#include "kernels/quant/splitter.h"

namespace smolder::kernels::quant {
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

}  // namespace

void widenPanel(uint8_t* to, const uint8_t* from, int cells, CodeWidth width, bool toShorts) {
  using enum CodeWidth;
  auto* kernel = width == Bytes ? widen<true, Bytes> : widen<true, Nibbles>;
  if (kRelaxed && !toShorts) kernel = widen<false, Nibbles>;
  kernel(reinterpret_cast<uint16_t*>(to), reinterpret_cast<const uint16_t*>(from), cells);
}

}  // namespace smolder::kernels::quant
