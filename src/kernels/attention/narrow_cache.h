// Products of one float32 row with a half or int8 cache, which is widened in registers. A float32 copy would
// cost more to write than one or two rows take to use it.
#pragma once

#include "kernels/gemm/gemm.h"
#include "kernels/quant/scheme.h"

namespace smolder::kernels {

/// The keys or the values of one head, as `[position, feature]`. See `Attention::keyCodes` for `codes`.
class NarrowCache {
 public:
  NarrowCache() = default;
  NarrowCache(const Matrix& rows, const Packed* codes, int positions, int features);

  /// Whether its dtype and layout suit the two methods below.
  bool isReadable() const { return groupLength_ > 0; }

  /// Writes `scores` from the query in `vector`, or adds the values under `scores` to `vector`, for the
  /// positions from `begin` up to `end`, a multiple of four apart. Gives false, and useless results, for a
  /// float16 cache that is not finite or a query that is huge.
  bool multiply(bool areKeys, float* vector, float* scores, int begin, int end) const;

 private:
  template <class Reader, bool AreKeys>
  bool multiplyAs(float* vector, float* scores, int begin, int end) const;
  template <bool IsBfloat>
  struct HalfReader;
  struct CodeReader;

  Matrix rows_{};
  const Packed* codes_ = nullptr;
  int features_ = 0;
  /// The features that share a scale.
  int groupLength_ = 0;
  /// Where position 0 lies in the matrix of the codes, and how far on each next one does.
  int line_ = 0;
  int column_ = 0;
  int lineStep_ = 0;
  int columnStep_ = 0;
};

}  // namespace smolder::kernels
