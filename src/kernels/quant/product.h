// Float rows times quantized weights, on integer kernels: `out[row][col]` sums over the weights' depth.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/quant/tiles.h"

namespace smolder::kernels::quant {

/// A matrix of `cols` by `depth` codes within a storage that `isMatrix`.
struct Weights {
  Packed packed;
  int cols;
  int depth;
  /// The line of the first column, which begins a panel.
  int firstLine;
  /// Whether the storage's lines run across the depth instead. They then share the first group's scale.
  bool isTransposed;
};

struct Output {
  float* data;
  int stride;
  /// One for each column, or null.
  const float* bias;
};

/// What is known of the rows beforehand.
struct RowKind {
  /// Whether they come with `RowScales`, and then how many values share one (0 for all).
  bool hasScales;
  int blockSize;
  /// Whether their integers may need more than 8 bits.
  bool isWide;
  /// As in `Rounding`. Narrow activations leave `codeOffset` out, for the caller to make up.
  bool hasCodes;
  int codeOffset;
  const float* weightSizes;
};

/// Whether blocks of this size along the depth can run on the integer kernels.
constexpr bool suitsSegments(int blockSize, int depth) {
  return blockSize >= depth || blockSize % kDepthStep == 0;
}

/// Whether this CPU multiplies such codes by 8-bit activations, rather than by 16-bit ones.
bool takesBytes(const Scheme& scheme);

class IntegerProduct {
 public:
  /// The depth must not be 0.
  IntegerProduct(const Weights& weights, const RowKind& kind);

  bool isWide() const { return rounding_.isWide; }

  /// Uses the threads. `epilogue` may be null.
  void multiply(const Rows& rows, const Output& out, const Epilogue* epilogue) const;

  /// The same within one thread, with no allocation. `scratch` has `scratchBytes()`.
  void multiplyIn(char* scratch, const Rows& rows, const Output& out) const;
  uint64_t scratchBytes() const { return panelScratchBytes() + tileScratchBytes(blockRows_); }

 private:
  /// The first `tall` rows go in tiles of `height`, the last of which may lack one. The rest make one low
  /// tile.
  struct Tiling {
    int height;
    int tall;
  };

  Tiling tilingOf(int rows) const;
  uint64_t panelScratchBytes() const;
  uint64_t tileScratchBytes(int rows) const;
  void round(const Rows& rows, char* tiles) const;
  void multiplyPanels(int begin, int end, const char* tiles, int rowCount, const Output& out,
                      char* scratch) const;

  Weights weights_;
  Rounding rounding_;
  int segmentsPerGroup_;
  /// The rows whose tiles stay in the cache together.
  int blockRows_;
  uint8_t flip_;
};

}  // namespace smolder::kernels::quant
