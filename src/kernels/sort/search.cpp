#include <algorithm>

#include "kernels/loop_nest.h"
#include "kernels/sort/sort.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Searches go in step, this many at a time and without branches, so that their loads overlap.
constexpr int kBatch = 128;

/// Moves each search on by `step` if the bound just before that is below its value. As in sorting, NaN is the
/// largest value.
template <class T>
void advanceSearches(int32_t* found, const void* bounds, const void* values, int count, int step,
                     bool isRight) {
  const T* probes = static_cast<const T*>(bounds) + step - 1;
  const T* wanted = static_cast<const T*>(values);
  for (int i = 0; i < count; i += kLanes<T>) {
    Vec<T> probe;
#pragma unroll
    for (int lane = 0; lane < kLanes<T>; ++lane) probe[lane] = probes[found[i + lane]];
    const Vec<T> value = load(wanted + i);
    const I32 moves =
        as<I32>(isRight ? (probe <= value) | (value != value) : ~(probe >= value) & (probe == probe));
    if constexpr (sizeof(T) == 4) {
      store(found + i, load(found + i) + (step & moves));
    } else {
      found[i] += step & moves[0];
      found[i + 1] += step & moves[2];
    }
  }
}

}  // namespace

void searchSorted(int32_t* out, const void* bounds, const void* values, DType computeType, int rows,
                  int length, int count, bool isRight) {
  const auto advanceAll = computeType == DType::Float32   ? advanceSearches<float>
                          : computeType == DType::Float64 ? advanceSearches<double>
                          : computeType == DType::Int32   ? advanceSearches<int32_t>
                          : computeType == DType::Int64   ? advanceSearches<int64_t>
                                                          : advanceSearches<uint64_t>;
  const int size = itemSize(computeType);
  parallelFor(rows * count, 30, [&](int begin, int end, int) {
    for (int first = begin, batch; first < end; first += batch) {
      batch = std::min({kBatch, end - first, count - first % count});
      int32_t found[kBatch];
      for (int i = 0; i < batch; i += 4) store(found + i, I32{});
      // The answer is one of `choices` from `found` on.
      for (uint32_t choices = length + 1U; choices > 1; choices -= choices / 2)
        advanceAll(found, advance(bounds, first / count * length, size), advance(values, first, size), batch,
                   static_cast<int>(choices / 2), isRight);
      for (int i = 0; i < batch; i += 4) storeFirst(out + first + i, load(found + i), batch - i);
    }
  });
}

}  // namespace smolder::kernels
