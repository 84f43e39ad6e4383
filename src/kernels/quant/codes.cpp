#include "kernels/quant/codes.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/parallel.h"
#include "simd/integer.h"

namespace smolder::kernels::quant {
namespace {

using namespace simd;

constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kLowNibbles = 15 * kEachByte;
/// The elements that are decoded at a time.
constexpr int kSpan = 2048;
/// Elements further apart than this are decoded one by one.
constexpr int kWidestStep = 32;

/// A row's first word in the cell that has `column`. With 8 bits, its second is `kCellSide` words on.
uint32_t* wordAt(const Packed& packed, uint32_t row, uint32_t column) {
  const Scheme& scheme = packed.scheme;
  const uint32_t cell = row / kCellSide * scheme.panelBytes() + column / kCellSide * scheme.cellBytes();
  return reinterpret_cast<uint32_t*>(reinterpret_cast<uintptr_t>(packed.codes) + cell) + row % kCellSide;
}

/// A row's 8 stored codes in a cell, one to a byte.
SMOLDER_INLINE uint64_t cellAt(const uint32_t* word, bool isNibbles) {
  const uint64_t first = *word;
  return isNibbles ? (first | (first >> 4) << 32) & kLowNibbles : first | uint64_t{word[kCellSide]} << 32;
}

/// Cuts a run of elements where its row of cells changes, for `body(done, count, word, column)`.
template <class Body>
void forEachRow(const Packed& packed, int first, int count, Body body) {
  const int pitch = packed.scheme.pitch;
  int row = first / pitch;
  for (int done = 0, column = first % pitch; done < count; column = 0) {
    const int length = std::min(pitch - column, count - done);
    body(done, length, wordAt(packed, row++, column), column);
    done += length;
  }
}

/// Stored codes, one to a byte. It may write 7 bytes on either side.
void readCodes(const Packed& from, int first, int count, uint8_t* out) {
  const bool isNibbles = from.scheme.bits == 4;
  forEachRow(from, first, count, [&](int done, int length, const uint32_t* word, int column) {
    for (int at = -(column % kCellSide); at < length; at += kCellSide) {
      const uint64_t cell = cellAt(word, isNibbles);
      std::memcpy(out + done + at, &cell, sizeof cell);
      word += isNibbles ? kCellSide : 2 * kCellSide;
    }
  });
}

/// A code stands for `(stored - zero) * scale + offset`.
struct Decoder {
  SMOLDER_INLINE Decoder(const Packed& from, uint32_t index) : scale(splat(from.scales[index])) {
    const Coding coding = from.scheme.coding;
    const float shift = coding != Coding::Symmetric ? from.shifts[index] : 0;
    zero = splat(coding == Coding::Offset ? 0 : static_cast<float>(from.scheme.bias()) + shift);
    // Adding minus zero changes nothing, not even the sign of a zero.
    offset = splat(coding == Coding::Offset ? shift : -0.0F);
  }
  SMOLDER_INLINE F32 operator()(I32 stored) const { return (convert<F32>(stored) - zero) * scale + offset; }

  F32 scale;
  F32 zero;
  F32 offset;
};

/// Whether a run of 8-bit codes is of whole cells, which lie within lines and groups.
bool isOfWholeCells(const Scheme& scheme, int first, int count) {
  return scheme.bits == 8 && scheme.isMatrix &&
         (first | count | scheme.depth | scheme.groupLength()) % kCellSide == 0;
}

/// Such a run needs no copy of its codes.
void decodeCells(float* out, const Packed& from, int first, int count) {
  const Scheme& scheme = from.scheme;
  const int length = scheme.groupLength();
  const uint32_t panelGroups = scheme.tableIndex(kCellSide, 0);
  const uint32_t groupStep = scheme.isPerTensor() ? 0 : kCellSide;
  int column = first % scheme.depth;
  int group = column / length;
  for (uint32_t line = first / scheme.depth; count > 0; ++line, column = group = 0) {
    const auto* codes = reinterpret_cast<const uint8_t*>(wordAt(from, line, column));
    for (; column < scheme.depth && count > 0; ++group) {
      const Decoder decoder(from, line / kCellSide * panelGroups + group * groupStep + line % kCellSide);
      const int size = std::min(std::min((group + 1) * length, scheme.depth) - column, count);
      for (const float* end = out + size; out != end; out += kCellSide, codes += kCellSide * kCellSide) {
        store(out, decoder(loadBytes(codes)));
        store(out + 4, decoder(loadBytes(codes + 4 * kCellSide)));
      }
      column += size;
      count -= size;
    }
  }
}

/// Up to `kSpan` neighbouring elements. It may write 15 past their end.
void decodeSpan(Facet facet, const Packed& from, int first, int count, void* out) {
  const Scheme& scheme = from.scheme;
  auto* values = static_cast<float*>(out);
  if (facet == Facet::Value && isOfWholeCells(scheme, first, count))
    return decodeCells(values, from, first, count);

  uint8_t scratch[kSpan + 48];
  uint8_t* codes = scratch + 16;
  readCodes(from, first, count, codes);
  const int bias = scheme.bias();
  if (facet == Facet::Code) {
    for (int i = 0; i < count; i += 16)
      store(static_cast<uint8_t*>(out) + i, load(codes + i) - static_cast<uint8_t>(bias));
    return;
  }
  forEachGroup(scheme, first, count, [&](int done, int length, uint32_t index) {
    const Decoder decoder(from, index);
    for (int i = done; i < done + length; i += 4) store(values + i, decoder(loadBytes(codes + i)));
  });
}

void decodeRun(Facet facet, const Packed& from, int first, int step, int count, char* out) {
  const Scheme& scheme = from.scheme;
  if (facet >= Facet::Scale) {
    const float* table = facet == Facet::Scale ? from.scales : from.shifts;
    for (int i = 0; i < count; ++i, first += step) {
      const uint32_t index =
          scheme.tableIndex(first / scheme.depth, first % scheme.depth / scheme.groupLength());
      reinterpret_cast<float*>(out)[i] = table[index];
    }
    return;
  }
  const int size = facet == Facet::Code ? 1 : sizeof(float);
  const int distance = std::abs(step);
  const int most = distance > kWidestStep ? 1 : kSpan / std::max(distance, 1);
  float span[kSpan + 16];
  for (int done = 0; done < count; done += most) {
    const int length = std::min(most, count - done);
    const int reach = (length - 1) * distance;
    const int start = step < 0 ? reach : 0;
    decodeSpan(facet, from, first + done * step - start, reach + 1, span);
    char* to = advance(out, done, size);
    if (step == 1) {
      std::memcpy(to, span, length * size);
    } else if (size == 1) {
      for (int i = 0; i < length; ++i) to[i] = reinterpret_cast<char*>(span)[start + i * step];
    } else {
      for (int i = 0; i < length; ++i) reinterpret_cast<float*>(to)[i] = span[start + i * step];
    }
  }
}

}  // namespace

void decodeValues(float* out, const Packed& from, int first, int count) {
  for (int done = 0; done < count; done += kSpan)
    decodeSpan(Facet::Value, from, first + done, std::min(kSpan, count - done), out + done);
}

void writeCodes(const Packed& to, int first, int count, const int8_t* codes) {
  if (count == 0) return;
  const bool isNibbles = to.scheme.bits == 4;
  forEachRow(to, first, count, [&](int done, int length, uint32_t* word, int column) {
    for (int at = -(column % kCellSide); at < length; at += kCellSide) {
      // Adding the bias flips a code's sign bit.
      uint64_t cell = 0;
      std::memcpy(&cell, codes + done + std::max(at, 0), sizeof cell);
      cell ^= kEachByte * to.scheme.bias();
      if (at < 0 || at + kCellSide > length) [[unlikely]] {
        const int before = 8 * std::max(-at, 0);
        const uint64_t covered = (~0ULL << before) & (~0ULL >> 8 * std::max(at + kCellSide - length, 0));
        cell = (cell << before & covered) | (cellAt(word, isNibbles) & ~covered);
      }
      if (isNibbles) cell &= kLowNibbles;
      word[0] = static_cast<uint32_t>(isNibbles ? cell | cell >> 28 : cell);
      if (!isNibbles) word[kCellSide] = static_cast<uint32_t>(cell >> 32);
      word += isNibbles ? kCellSide : 2 * kCellSide;
    }
  });
}

void writeViewCodes(const Packed& to, const Dims& shape, const Dims& strides, int first, int count,
                    const int8_t* codes) {
  const int last = shape.size() - 1;
  for (int done = 0; done < count;) {
    int place = 0;
    for (int dim = last, rest = first + done; dim >= 0; rest /= shape[dim--])
      place += rest % shape[dim] * strides[dim];
    const int length = std::min(count - done, shape[last] - (first + done) % shape[last]);
    const int run = strides[last] == 1 ? length : 1;
    for (int i = 0; i < length; i += run) writeCodes(to, place + i * strides[last], run, codes + done + i);
    done += length;
  }
}

void writeGroups(const Packed& to, int first, int count, const float* scales, const float* shifts) {
  const Scheme& scheme = to.scheme;
  const int perLine = scheme.groupsPerLine();
  if (perLine == 0) return;
  const int copies = scheme.isPerTensor() ? kCellSide : 1;
  for (int i = 0; i < count; ++i) {
    const uint32_t index = scheme.tableIndex((first + i) / perLine, (first + i) % perLine);
    for (int copy = 0; copy < copies; ++copy) {
      to.scales[index + copy] = scales[i];
      if (to.shifts != nullptr) to.shifts[index + copy] = shifts[i];
    }
  }
}

void decode(Facet facet, const Packed& from, const Dims& shape, const Dims& strides, int offset,
            const Strided& out) {
  // The nest walks addresses of bytes, which here stand for places in the matrix.
  const Strided operands[] = {out, {advance(nullptr, offset, 1), DType::Uint8, strides}};
  LoopNest nest(shape, operands, 2);
  parallelFor(nest.cut(kSpan), kSpan, [&](int begin, int end, int /*thread*/) {
    nest.visit(begin, end, [&](const Tile& tile) {
      const Plane& to = tile.planes[0];
      const Plane& places = tile.planes[1];
      const auto first = static_cast<int>(reinterpret_cast<uintptr_t>(places.data));
      const int run = to.colStride == 1 ? tile.cols : 1;
      for (int row = 0; row < tile.rows; ++row) {
        for (int col = 0; col < tile.cols; col += run) {
          decodeRun(facet, from, first + row * places.rowStride + col * places.colStride, places.colStride,
                    run, advance(to.data, row * to.rowStride + col * to.colStride, itemSize(out.dtype)));
        }
      }
    });
  });
}

}  // namespace smolder::kernels::quant
