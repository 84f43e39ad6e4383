#include <algorithm>

#include "kernels/loop_nest.h"
#include "kernels/sort/sort.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

/// Searches go in step, this many at a time and without branches, so that their loads overlap.
constexpr int kBatch = 128;

/// Moves each search on by `step` if the bound just before that is below its value. As in PyTorch, NaN is
/// above every bound.
template <class T>
void advanceSearches(int32_t* found, const void* bounds, const void* values, int count, int step,
                     bool isRight) {
  const T* probes = static_cast<const T*>(bounds) + step - 1;
  const T* wanted = static_cast<const T*>(values);
  if (isRight) {
    for (int i = 0; i < count; ++i) found[i] += step & ((probes[found[i]] > wanted[i] ? 1 : 0) - 1);
  } else {
    for (int i = 0; i < count; ++i) found[i] += step & ((probes[found[i]] >= wanted[i] ? 1 : 0) - 1);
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
      std::fill_n(out + first, batch, 0);
      // The answer is one of `choices` from `found` on.
      for (uint32_t choices = length + 1U; choices > 1; choices -= choices / 2)
        advanceAll(out + first, advance(bounds, first / count * length, size), advance(values, first, size),
                   batch, static_cast<int>(choices / 2), isRight);
    }
  });
}

}  // namespace smolder::kernels
