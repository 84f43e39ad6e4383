// Values become integer keys of the same order. A 64-bit value is sorted by the leading 32 bits of its
// distance from the least, and the few runs that those do not settle are sorted again.
#include "kernels/sort/sort.h"

#include <algorithm>

#include "kernels/convert.h"
#include "kernels/loop_nest.h"
#include "kernels/sort/keys.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Narrow dtypes are widened this many elements at a time.
constexpr int kTile = 1024;
/// Fewer entries than this for each wanted rank are sorted at once.
constexpr int kFewestToSelect = 24;

struct Sorter {
  DType dtype;
  /// All ones to sort in falling order.
  int32_t flip;
  Entry* entries;
  Entry* spare;
  const void* row = nullptr;

  int64_t wideKey(int position) const {
    int64_t bits = static_cast<const int64_t*>(row)[position];
    if (dtype == DType::Float64) {
      const int64_t size = bits & INT64_MAX, sign = bits >> 63;
      bits = size > int64_t{0x7ff} << 52 ? INT64_MAX : (size ^ sign) - sign;
    }
    return (dtype == DType::Uint64 ? bits ^ INT64_MIN : bits) ^ flip;
  }

  /// Gives keys to entries that have positions, and tells whether equal keys mean equal values.
  [[gnu::noinline]] bool setWideKeys(Entry* run, int count) const {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int i = 0; i < count; ++i) {
      const int64_t key = wideKey(run[i].position);
      least = std::min(least, key);
      most = std::max(most, key);
    }
    const int shift = std::max(32 - __builtin_clzll((most - least) | 1), 0);
    for (int i = 0; i < count; ++i)
      run[i].key =
          static_cast<int32_t>(static_cast<uint64_t>(wideKey(run[i].position) - least) >> shift) ^ INT32_MIN;
    return shift == 0;
  }

  /// Sorts in place. Entries of 64-bit values need only their positions.
  [[gnu::noinline]] void sort(Entry* run, int count) const {
    const bool isExact = itemSize(dtype) < 8 || setWideKeys(run, count);
    const Entry* sorted = sortEntries(run, spare, count);
    for (int i = 0; sorted != run && i < count; i += 2)
      storeFirst(&run[i].key, load(&sorted[i].key), 2 * (count - i));
    for (int first = 0, end = 1; !isExact && first < count; first = end++) {
      while (end < count && run[end].key == run[first].key) ++end;
      if (end - first > 1) sort(run + first, end - first);
    }
  }

  /// Passes over floats from `i` on, 16 at a time, while all rank behind the one whose key is `limit`, or
  /// with it.
  SMOLDER_INLINE int skipLosers(const float* values, int i, int count, int32_t limit) const {
    const int32_t key = limit ^ flip;
    const F32 bound = as<F32>(splat(key < 0 ? -key | INT32_MIN : key));
    const auto skip = [&] [[gnu::always_inline]] (auto loses) {
      const auto at = [&](int k) { return loses(load(values + i + k)); };
      while (i < count && all(at(0) & at(4) & at(8) & at(12))) i += 16;
      return i;
    };
    return flip != 0 ? skip([=](F32 x) { return x <= bound; }) : skip([=](F32 x) { return x >= bound; });
  }

  /// Takes in the first `room` elements of 32 bits or fewer. If there are more, whenever the entries fill
  /// that room they are cut to the best `wanted`, and only elements that beat those are taken in. Gives the
  /// number held.
  int readNarrow(int length, int wanted, int room) const {
    const bool isReal = isFloat(dtype), isWord = itemSize(dtype) == 4;
    const I32 mask = splat(dtype == DType::Uint32 ? flip ^ INT32_MIN : flip);
    int32_t widened[kTile + 4];
    int held = 0;
    I32 limit{};
    for (int first = 0; first < length; first += kTile) {
      const int count = std::min(kTile, length - first);
      const char* tile = advance(row, first, itemSize(dtype));
      if (!isWord) kernels::convert(widened, isReal ? DType::Float32 : DType::Int32, tile, dtype, count);
      const int32_t* words = isWord ? reinterpret_cast<const int32_t*>(tile) : widened;
      for (int i = 0; i < count; i += 4) {
        if (isReal && first + i >= room && limit[0] != INT32_MAX && i % 16 == 0) {
          i = skipLosers(reinterpret_cast<const float*>(words), i, count, limit[0]);
          if (i >= count) break;
        }
        I32 keys = load(words + i);
        if (isReal) {
          const I32 size = keys & constant(INT32_MAX), sign = keys >> 31;
          keys = size > constant(0x7f800000) ? constant(INT32_MAX) : (size ^ sign) - sign;
        }
        keys ^= mask;
        const int at = first + i;
        if (at < room) {
          const I32 positions = I32{0, 1, 2, 3} + at;
          store(&entries[at].key, shuffle<0, 4, 1, 5>(keys, positions));
          store(&entries[at + 2].key, shuffle<2, 6, 3, 7>(keys, positions));
          held = std::min(at + 4, length);
          limit = splat(INT32_MAX);
          continue;
        }
        if (!any(keys < limit)) continue;
        if (held + 4 > room) {
          sort(entries, held);
          held = wanted;
          limit = splat(entries[wanted - 1].key);
        }
        for (int lane = 0; lane < 4; ++lane) {
          entries[held] = {keys[lane], at + lane};
          held += keys[lane] < limit[0] && at + lane < length ? 1 : 0;
        }
      }
    }
    return held;
  }

  /// The same for 64-bit elements, which get only their positions.
  int readWide(int length, int wanted, int room) const {
    int held = 0;
    for (; held < room; ++held) entries[held].position = held;
    int64_t limit = INT64_MAX;
    for (int at = room; at < length; ++at) {
      if (wideKey(at) >= limit) continue;
      if (held == room) {
        sort(entries, held);
        held = wanted;
        limit = wideKey(entries[wanted - 1].position);
      }
      entries[held++].position = at;
    }
    return held;
  }

  /// The position of the first NaN among entries in the order of the row, or -1.
  int firstNan(int count) const {
    if (dtype == DType::Float64) {
      for (int i = 0; i < count; ++i)
        if (wideKey(i) == INT64_MAX) return i;
    } else if (isFloat(dtype)) {
      int i = 0;
      while (i + 2 < count && !any(load(&entries[i].key) == constant(INT32_MAX))) i += 2;
      for (; i < count; ++i)
        if (entries[i].key == INT32_MAX) return i;
    }
    return -1;
  }

  void run(int32_t* out, int length, const Ranks& ranks, int room) const {
    const bool isWide = itemSize(dtype) == 8, hasList = ranks.list != nullptr;
    int held = isWide ? readWide(length, ranks.count, room) : readNarrow(length, ranks.count, room);
    const int nan = hasList ? firstNan(held) : -1;
    // Until the end, `out` holds the ranks among the entries that are left.
    const int rankCount = hasList ? ranks.count : 1;
    for (int k = 0; k < rankCount; ++k) out[k] = hasList ? ranks.list[k] : ranks.count - 1;
    for (int before = INT32_MAX; held < before / 2 && held / (hasList ? kFewestToSelect : 4) > ranks.count;) {
      if (isWide) setWideKeys(entries, held);
      before = held;
      held = keepRanks(entries, held, out, rankCount, !hasList);
    }
    sort(entries, held);
    for (int k = 0; k < ranks.count; ++k) out[k] = nan >= 0 ? nan : entries[hasList ? out[k] : k].position;
  }
};

}  // namespace

void sortPositions(int32_t* out, const void* in, DType dtype, int rows, int length, const Ranks& ranks) {
  const int size = itemSize(dtype);
  const bool filters = ranks.list == nullptr && ranks.count < length / 64;
  const int room = filters ? roundUp(2 * ranks.count + 16, 4) : length;
  const uint64_t pitch = uint64_t{4} + room;
  const Scratch<Entry> scratch(2 * pitch * (rows > 1 ? threadCount() : 1));
  parallelFor(rows, length + int64_t{room} * 24, [&](int begin, int end, int thread) {
    Sorter sorter{dtype, ranks.isDescending ? -1 : 0, &scratch[2 * thread * pitch],
                  &scratch[(2 * thread + 1) * pitch]};
    for (int row = begin; row < end; ++row) {
      sorter.row = advance(in, row * length, size);
      sorter.run(out + row * ranks.count, length, ranks, room);
    }
  });
}

}  // namespace smolder::kernels
