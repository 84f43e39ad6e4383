#include "kernels/sort/keys.h"

#include <algorithm>
#include <utility>

#include "runtime/dims.h"
#include "simd/integer.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Where the quadratic sort meets the cost of a radix sort's tables, and where wider digits repay theirs.
constexpr int kMostByCounting = 80;
constexpr int kFewestForWideDigits = 2048;
constexpr int kWideDigitBits = 11;

SMOLDER_INLINE I32 keysAt(const Entry* entries) {
  return shuffle<0, 2, 4, 6>(load(&entries[0].key), load(&entries[2].key));
}

/// An entry's place is the number of those that go before it. Counting them takes no branch on the data.
void sortByCounting(Entry* to, const Entry* from, int count) {
  for (int first = 0; first < count; first += 4) {
    const I32 keys = keysAt(from + first);
    I32 places = splat(first);
    for (int j = 0; j < first; ++j) places += loadWord(from + j) > keys;
    for (int j = first; j < count; ++j) places -= loadWord(from + j) < keys;
    const I32 others = ~keys;
    places -= (shuffle<4, 0, 1, 2>(keys, others) == keys) + (shuffle<4, 5, 0, 1>(keys, others) == keys) +
              (shuffle<4, 5, 6, 0>(keys, others) == keys);
    int32_t lanes[4];
    store(lanes, places);
    for (int i = first; i < std::min(first + 4, count); ++i) to[lanes[i - first]] = from[i];
  }
}

template <int Bits>
Entry* radixSort(Entry* from, Entry* to, int count) {
  constexpr int kPasses = ceilDiv(32, Bits);
  const auto digitOf = [](Entry entry, int pass) {
    return (entry.key ^ 0x80000000U) >> (pass * Bits) & ((1U << Bits) - 1);
  };
  int starts[kPasses][1 << Bits] = {};
  for (int i = 0; i < count; ++i) {
    const Entry entry = from[i];
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) ++starts[pass][digitOf(entry, pass)];
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    int* start = starts[pass];
    if (start[digitOf(from[0], pass)] == count) continue;
    for (int digit = 0, total = 0; digit < 1 << Bits; ++digit) total += std::exchange(start[digit], total);
    for (int i = 0; i < count; ++i) {
      const Entry entry = from[i];
      to[start[digitOf(entry, pass)]++] = entry;
    }
    std::swap(from, to);
  }
  return from;
}

}  // namespace

Entry* sortEntries(Entry* entries, Entry* spare, int count) {
  if (count >= kFewestForWideDigits) return radixSort<kWideDigitBits>(entries, spare, count);
  if (count > kMostByCounting) return radixSort<8>(entries, spare, count);
  sortByCounting(spare, entries, count);
  return spare;
}

// One step of a radix select, over buckets that split the range of the keys evenly.
int keepRanks(Entry* entries, int count, int32_t* ranks, int rankCount, bool keepsLower) {
  I32 low = keysAt(entries + count - 4), high = low;
  for (int i = 0; i + 4 <= count; i += 4) {
    low = fastMin(low, keysAt(entries + i));
    high = integerMax(high, keysAt(entries + i));
  }
  const uint32_t least = ~maxOfLanes(~low)[0], range = maxOfLanes(high)[0] - least;
  const int bits = std::min(31 - __builtin_clz(count), kWideDigitBits);
  const int shift = std::max(32 - __builtin_clz(range | 1) - bits, 0), buckets = (range >> shift) + 1;

  int starts[(1 << kWideDigitBits) + 1];
  uint8_t isKept[1 << kWideDigitBits];
  std::fill_n(starts, buckets + 1, 0);
  for (int i = 0; i < count; ++i) ++starts[((entries[i].key - least) >> shift) + 1];
  for (int bucket = 0; bucket < buckets; ++bucket) {
    isKept[bucket] = keepsLower && starts[bucket] <= ranks[0];
    starts[bucket + 1] += starts[bucket];
  }
  const auto bucketOf = [&] [[gnu::noinline]] (int rank) {
    return std::upper_bound(starts, starts + buckets, rank) - starts - 1;
  };
  for (int k = 0; k < rankCount; ++k) isKept[bucketOf(ranks[k])] = 1;
  int droppedBefore[1 << kWideDigitBits];
  for (int bucket = 0, dropped = 0; bucket < buckets; ++bucket) {
    droppedBefore[bucket] = dropped;
    dropped += (starts[bucket + 1] - starts[bucket]) & (isKept[bucket] - 1);
  }
  for (int k = 0; k < rankCount; ++k) ranks[k] -= droppedBefore[bucketOf(ranks[k])];

  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const Entry entry = entries[i];
    entries[kept] = entry;
    kept += isKept[(entry.key - least) >> shift];
  }
  return kept;
}

}  // namespace smolder::kernels
