// GGUF's block types, taken apart into codes, scales and offsets that stand for exactly the same values.
#pragma once

#include "kernels/quant/scheme.h"

namespace smolder::kernels::quant {

/// Unsigned numbers of `width` bits, packed from byte `offset` of a block. A run of `run` bytes holds as many
/// neighbouring numbers in its lowest bits, the next ones in the bits above, and so on; then the next run
/// starts.
struct BitField {
  uint8_t offset;
  uint8_t width;
  uint8_t run;
};

/// Numbers whose low and high bits lie apart. `zero` is the one that stands for 0.
struct SplitField {
  BitField low;
  BitField high;
  uint8_t zero;
};

enum class GgufScales : uint8_t {
  Half,      // one float16
  Exponent,  // one byte, a power of two
  Field,     // a float16 times an int8 of `factors`; the minimums follow those, and have the next float16
  SixBits,   // as Field, in the packing of Q4_K and Q5_K
};

enum class GgufCodebook : uint8_t { None, NonLinear, Float4 };

struct GgufType {
  /// The number of the type in a file.
  uint8_t id;
  /// The elements and the bytes of a block.
  uint16_t length;
  uint8_t bytes;
  /// What a code takes in a tensor, and how many elements share a scale.
  uint8_t bits;
  uint16_t groupLength;
  bool hasOffsets;
  SplitField codes;
  GgufScales scales;
  uint8_t scaleOffset;
  SplitField factors = {};
  GgufCodebook codebook = GgufCodebook::None;
};

/// Null if the type is not one of those supported.
const GgufType* findGgufType(int id);

/// Fills in `count` blocks of a row-major tensor, from its block number `first` on.
void writeGgufBlocks(const Packed& to, const GgufType& type, int first, int count, const uint8_t* blocks);

}  // namespace smolder::kernels::quant
