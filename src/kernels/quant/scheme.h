// How a quantized tensor lies in its storage: the codes, then the scales, then the zero points or offsets.
//
// A layout counts elements as if they lay in a row-major matrix of `lines` by `depth`. In memory they lie as
// the product's kernels read them, so that a weight needs no second, packed copy: in cells of 8 rows by 8
// columns, a panel of 8 rows after another. A cell holds one word of 4 neighbouring codes for each row, then
// the same for the next 4 columns; with 4 bits, those share the same bytes as their high nibbles. Codes are
// stored unsigned, with `bias()` added.
#pragma once

#include <cstdint>

#include "runtime/dims.h"

namespace smolder::kernels {

/// The rows and the columns of a cell.
constexpr int kCellSide = 8;

/// bindings/js/core/scheme.ts lists these in the same order.
enum class Coding : uint8_t {
  Symmetric,  // code * scale
  Affine,     // (code - zeroPoint) * scale
  Offset,     // (code + bias) * scale + offset, which GGUF files have
};

struct Scheme {
  uint8_t bits;
  Coding coding;
  /// The dim of the view that the groups follow, or -1 if the tensor is one group.
  int8_t dim;
  /// Whether a row of cells is a line. If padding to whole cells would waste too much it is not, and the
  /// codes just run on from row to row.
  bool isMatrix;
  /// 0 if a group is a whole line or the whole tensor.
  int blockSize;
  int lines;
  int depth;
  /// The codes in a row of cells.
  int pitch;

  /// Sets `isMatrix` and `pitch`. With `isForced` it is a matrix whatever that wastes.
  void arrange(bool isForced);

  bool isPerTensor() const { return dim < 0; }
  int bias() const { return 1 << (bits - 1); }
  int groupLength() const { return blockSize > 0 && blockSize < depth ? blockSize : depth; }
  int groupsPerLine() const { return depth > 0 ? ceilDiv(depth, groupLength()) : 0; }
  int cellBytes() const { return kCellSide * bits; }
  uint32_t panelBytes() const { return static_cast<uint32_t>(ceilDiv(pitch, kCellSide)) * cellBytes(); }
  uint64_t codeBytes() const;
  /// The entries of a table. In a matrix the 8 lines of a panel lie side by side, and a lone group fills 8.
  uint32_t tableSize() const;
  uint32_t tableIndex(int line, int group) const;
  uint64_t storageBytes() const;
};

/// The parts of one storage.
struct Packed {
  Packed(const Scheme& scheme, void* storage);

  Scheme scheme;
  uint8_t* codes;
  float* scales;
  /// Zero points or offsets, as floats. Null if the coding is symmetric.
  float* shifts;
};

}  // namespace smolder::kernels
