// The pieces of the integer product: activations rounded into tiles of a few rows, and the microkernels that
// multiply such tiles by one panel of codes.
//
// The depth is cut into segments, within which neither side's scale changes, so that a segment's sum is an
// exact integer. A tile holds, segment after segment, a header and then the rounded values. Both are 32-bit
// words, with those of 4 rows side by side. A tile of fewer rows repeats its last, so a lone row fills
// vectors.
//
// Where rounding a segment loses too much, what it left out follows as a segment of its own, over the same
// codes.
#pragma once

#include "kernels/quant/scheme.h"

namespace smolder::kernels::quant {

/// Segments are multiples of this.
constexpr int kDepthStep = 16;
/// 256 products of a 15-bit activation and a code less its zero point fit in 32 bits.
constexpr int kLongestSegment = 256;
/// 8-bit activations share a scale in runs this short, so that one large value costs few others their digits.
constexpr int kUsualSegment = 32;
constexpr int kTileSlots = 4;
/// With two repeats, even 8-bit activations have the digits of a float32.
constexpr int kMostRepeats = 2;

/// The words of a segment's header, for each row.
enum HeaderWord : uint8_t {
  kScaleWord,
  /// What undoes the bias of the codes: minus the bias, times the sum.
  kStartWord,
  kSumWord,
  /// Whether the next segment holds the remainders of this one.
  kRepeatWord,
  kHeaderWords,
};

/// The scales of rows that are quantized already. Dividing by them gives back their integers.
struct RowScales {
  const float* data;
  int rowStride;
  /// 0 if a row has one.
  int blockSize;
};

struct Rows {
  /// float32, or int8 if the rounding `hasCodes`.
  const void* data;
  int stride;
  int count;
  RowScales scales;
};

struct Rounding {
  int depth;
  int segment;
  /// Whether activations take 16 bits rather than 8.
  bool isWide;
  /// Whether the codes are nibbles n0 to n3 of a 16-bit lane v, which are only shifted and not masked. As
  /// n1 = (v >> 4) - 16 (v >> 8), and so on, the activations make up for it: those that meet n2 and n3 each
  /// lose 16 times the one before. That leaves them 12 bits.
  bool isTelescoped;
  /// The bias of the codes as the dot product sees them.
  int bias;
  /// Whether the rows are int8 codes already, and what to add to them if activations are wide.
  bool hasCodes;
  int codeOffset;
  /// The typical size of the weights at each step of the padded depth. If null, no segment repeats.
  const float* weightSizes;

  int paddedDepth() const { return roundUp(depth, kDepthStep); }
  /// From one tile to the next, and what one takes if nothing repeats.
  uint64_t tileBytes() const { return usualTileBytes() * (weightSizes != nullptr ? 1 + kMostRepeats : 1); }
  uint64_t usualTileBytes() const {
    return kTileSlots * (uint64_t{isWide ? 2U : 1U} * paddedDepth() +
                         uint64_t{4} * kHeaderWords * ceilDiv(depth, segment));
  }
};

/// Makes a tile of up to `kTileSlots` rows.
void roundTile(const Rounding& rounding, const Rows& rows, int32_t* words);

/// How wide the codes of a panel are. Shorts lie as pairs, in the order of wide activations.
enum class CodeWidth : uint8_t { Nibbles, Bytes, Shorts };

/// Some panels times some tiles of one height.
struct Strip {
  const Rounding* rounding;
  Coding coding;
  /// Flipped in each byte of the codes, for a CPU whose dot product takes them as signed.
  uint8_t flip;
  /// 0 if one group spans the depth.
  int segmentsPerGroup;
  const uint8_t* codes;
  uint32_t panelBytes;
  const float* scales;
  /// From one panel's scales to the next one's, and from a scale to its zero point or offset.
  uint32_t groupStride;
  uint32_t toShifts;
  const int32_t* tiles;
  int rows;
  int cols;
  float* out;
  int outStride;
  const float* bias;
};

/// Wide activations take tiles of `kTileSlots` only with shorts, and lower ones only without.
void multiplyStrip(const Strip& strip, CodeWidth width, int height);

/// Widens `cells` cells of a panel to the width that tall tiles run fastest on: shorts, or else bytes.
void widenPanel(uint8_t* to, const uint8_t* from, int cells, CodeWidth width, bool toShorts);

/// Makes `count` panels of bytes, `toStride` apart, from columns of cells: the panels of the transpose.
void transposePanels(uint8_t* to, uint32_t toStride, int count, const Packed& from, int firstCell);

/// A lone row times the same columns, read in place. All share the strip's first scale.
void multiplyTransposedRow(const Strip& strip, const Packed& from, int firstCell);

/// Whether this build has an 8-bit dot product.
bool hasByteDot();

/// The `flip` under which this CPU's 8-bit dot product is exact, or -1 if there is none. If it is not 0, two
/// neighbouring products of -128 and -128 may still overflow.
int exactSignFlip();

}  // namespace smolder::kernels::quant
