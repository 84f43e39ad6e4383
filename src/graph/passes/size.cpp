#include "graph/passes/size.h"

namespace smolder::graph {

Size Size::reduced(uint64_t number) {
  Size size;
  size.residue_ = number % kPrime;
  return size;
}

Size Size::unknown(Size a, Size b) {
  uint64_t mixed = a.residue_;
  // Multiplying and shifting, as SplitMix64 does, is no polynomial of its inputs.
  for (int round = 0; round < 4; ++round) {
    mixed = (mixed + (round == 1 ? b.residue_ : 1)) * 0x9e3779b97f4a7c15;
    mixed ^= mixed >> 29;
  }
  return reduced(mixed);
}

std::optional<int> Size::known() const {
  constexpr uint64_t kLimit = 1 << 30;
  if (residue_ < kLimit) return static_cast<int>(residue_);
  if (kPrime - residue_ < kLimit) return -static_cast<int>(kPrime - residue_);
  return std::nullopt;
}

Size Size::operator*(Size other) const {
  const __uint128_t product = static_cast<__uint128_t>(residue_) * other.residue_;
  return reduced((static_cast<uint64_t>(product) & kPrime) + static_cast<uint64_t>(product >> 61));
}

Size Size::operator/(Size other) const {
  if (other == 0) return unknown(*this, other);
  // The inverse is the power p - 2, by Fermat's little theorem.
  Size result = *this;
  for (uint64_t power = kPrime - 2; power > 0; power >>= 1, other = other * other)
    if (power % 2 == 1) result = result * other;
  return result;
}

}  // namespace smolder::graph
