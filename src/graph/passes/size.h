// A size that may depend on a model's inputs.
#pragma once

#include <cstdint>
#include <optional>

namespace smolder::graph {

/// A polynomial in unknown sizes, kept as its value at one pseudo-random point modulo the prime 2^61 - 1.
/// Equal polynomials have equal values however they were worked out, as `(b * 8) * n / b` and `8 * n` do,
/// and unequal ones almost never do (Schwartz and Zippel).
class Size {
 public:
  Size(int number = 0) : residue_(number < 0 ? kPrime + number : number) {}

  /// A new unknown, which is the same whenever it is made from the same two sizes in the same order.
  static Size unknown(Size a, Size b);

  /// Its value, if it depends on no unknown and is under 2^30.
  std::optional<int> known() const;
  uint64_t hash() const { return residue_; }

  bool operator==(const Size& other) const = default;
  Size operator+(Size other) const { return reduced(residue_ + other.residue_); }
  Size operator-(Size other) const { return reduced(residue_ + kPrime - other.residue_); }
  Size operator*(Size other) const;
  /// For a division that leaves no remainder.
  Size operator/(Size other) const;

 private:
  static constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;

  static Size reduced(uint64_t number);

  uint64_t residue_;
};

}  // namespace smolder::graph
