// Values become unsigned keys of the same order, which a radix sort puts in place in linear time. A 64-bit
// key is sorted by its low word and then by its high one.
#include "kernels/sort/sort.h"

#include <utility>

#include "kernels/loop_nest.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kMostByInsertion = 40;
constexpr int kFewestForWideDigits = 2048;
constexpr uint32_t kSign = 1U << 31;

struct Entry {
  uint32_t key;
  int32_t position;
};

void insertionSort(Entry* entries, int count) {
  for (int i = 1; i < count; ++i) {
    const Entry entry = entries[i];
    int at = i;
    for (; at > 0 && entries[at - 1].key > entry.key; --at) entries[at] = entries[at - 1];
    entries[at] = entry;
  }
}

/// Leaves the result in `entries`, by swapping it with `spare` as needed.
template <int Bits>
void radixSort(Entry*& entries, Entry*& spare, int count) {
  constexpr int kPasses = ceilDiv(32, Bits);
  constexpr uint32_t kMask = (1U << Bits) - 1;
  int starts[kPasses][1 << Bits] = {};
  for (int i = 0; i < count; ++i) {
    const uint32_t key = entries[i].key;
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) ++starts[pass][key >> (pass * Bits) & kMask];
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    int* start = starts[pass];
    const int shift = pass * Bits;
    const Entry* from = entries;
    Entry* to = spare;
    if (start[from[0].key >> shift & kMask] == count) continue;
    for (int digit = 0, total = 0; digit < 1 << Bits; ++digit) {
      const int size = start[digit];
      start[digit] = total;
      total += size;
    }
    for (int i = 0; i < count; ++i) {
      const Entry entry = from[i];
      to[start[entry.key >> shift & kMask]++] = entry;
    }
    std::swap(entries, spare);
  }
}

struct Sorter {
  DType dtype;
  uint32_t flip;
  Entry* entries;
  Entry* spare;

  void sort(int count) {
    if (count <= kMostByInsertion) return insertionSort(entries, count);
    count < kFewestForWideDigits ? radixSort<8>(entries, spare, count) : radixSort<11>(entries, spare, count);
  }

  /// Keys, with the top bit flipped so that signed comparisons order them.
  SMOLDER_INLINE static I32 signedKeys(const uint32_t* from, bool isFloat, uint32_t flip) {
    I32 bits = as<I32>(load(from));
    if (isFloat) {
      const I32 size = bits & INT32_MAX;
      const I32 sign = bits >> 31;
      bits = size > 0x7f800000 ? splat(INT32_MAX) : (size ^ sign) - sign;
    }
    return bits ^ static_cast<int32_t>(flip);
  }

  uint64_t wideKey(uint64_t bits) const {
    constexpr uint64_t kTop = uint64_t{1} << 63;
    if (dtype == DType::Float64) {
      const uint64_t size = bits & ~kTop;
      bits = size > uint64_t{0x7ff} << 52 ? ~kTop : bits == size ? size : -size;
    }
    return dtype == DType::Uint64 ? bits : bits ^ kTop;
  }

  void sortWide(const uint64_t* row, int length) {
    for (int i = 0; i < length; ++i) entries[i] = {static_cast<uint32_t>(wideKey(row[i])) ^ flip, i};
    sort(length);
    for (int i = 0; i < length; ++i)
      entries[i].key = static_cast<uint32_t>(wideKey(row[entries[i].position]) >> 32) ^ flip;
    sort(length);
  }

  /// Sorts the first `room` elements. Of the rest, only those that beat the `count`th so far are taken in.
  void sortNarrow(const uint32_t* row, int length, int count, int room) {
    const bool isFloat = dtype == DType::Float32;
    const uint32_t mask = flip;
    for (int i = 0; i < room; i += 4) {
      const U32 keys = as<U32>(signedKeys(row + i, isFloat, mask)) ^ kSign;
      const U32 positions = U32{0, 1, 2, 3} + i;
      store(&entries[i].key, shuffle<0, 4, 1, 5>(keys, positions));
      store(&entries[i + 2].key, shuffle<2, 6, 3, 7>(keys, positions));
    }
    sort(room);
    for (int at = room; at < length;) {
      const auto limit = static_cast<int32_t>(entries[count - 1].key ^ kSign);
      int held = count;
      for (; at < length && held + 4 <= room; at += 4) {
        const I32 keys = signedKeys(row + at, isFloat, mask);
        if (!any(keys < limit)) continue;
        for (int lane = 0; lane < 4; ++lane) {
          entries[held] = {keys[lane] ^ kSign, at + lane};
          held += keys[lane] < limit && at + lane < length ? 1 : 0;
        }
      }
      sort(held);
    }
  }
};

}  // namespace

void sortPositions(int32_t* out, const void* in, DType computeType, int rows, int length, int count,
                   bool isDescending) {
  if (count == 0) return;
  const int size = itemSize(computeType);
  const bool filters = size == 4 && count < length / 4 - 4;
  const int room = filters ? 2 * count + 16 : length;
  const uint64_t pitch = uint64_t{4} + room;
  const Scratch<Entry> scratch(2 * pitch * (rows > 1 ? threadCount() : 1));
  parallelFor(rows, length + int64_t{room} * 24, [&](int begin, int end, int thread) {
    Sorter sorter{computeType, isDescending ? ~0U : 0, &scratch[2 * thread * pitch],
                  &scratch[(2 * thread + 1) * pitch]};
    for (int row = begin; row < end; ++row) {
      const void* values = advance(in, row * length, size);
      if (size == 8) {
        sorter.sortWide(static_cast<const uint64_t*>(values), length);
      } else {
        sorter.sortNarrow(static_cast<const uint32_t*>(values), length, count, room);
      }
      const Entry* sorted = sorter.entries;
      int32_t* positions = out + row * count;
      for (int i = 0; i < count; ++i) positions[i] = sorted[i].position;
    }
  });
}

}  // namespace smolder::kernels
