#include "kernels/pool/fold_rows.h"

#include <algorithm>

#include "kernels/gemm/vectors.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

enum class Way : uint8_t {
  /// A maximum also combines its inputs, to learn whether one is NaN.
  Plain,
  /// Every other element, of blocks that each start one element after the last. One block's loads serve all.
  EveryOther,
};

/// The last vector of a row overlaps the one before.
template <bool IsSum, int Count, Way How>
bool foldBlocks(RowBlock out, const RowBlock* blocks, int rows, int length, float scale) {
  const auto fold = [](F32 a, F32 b) { return IsSum ? a + b : fastMax(a, b); };
  const float* from[Count];
  int pitches[Count];
  SMOLDER_EACH(k, Count) {
    from[k] = blocks[k].data;
    pitches[k] = blocks[k].pitch;
  }
  const auto foldAt = [&](int i, F32& sum) {
    F32 values[Count];
    SMOLDER_EACH(k, Count) values[k] = load(from[k] + i);
    F32 result = sum = values[0];
    SMOLDER_EACH(k, Count - 1) result = fold(result, values[k + 1]);
    // A product keeps a NaN as a sum does, and runs on units that the maxima leave idle.
    if constexpr (Count == 2) sum *= values[1];
    if constexpr (Count > 2) sum = madd(sum, values[1], values[2]);
    if constexpr (Count > 3) sum += values[3];
    return result;
  };
  const auto resultAt = [&](int i, F32& sum) {
    F32 result;
    if constexpr (How == Way::EveryOther) {
      const F32 low = load(from[0] + 2 * i);
      const F32 high = load(from[0] + 2 * i + 4);
      const F32 even = shuffle<0, 2, 4, 6>(low, high);
      const F32 pairs = result = fold(even, shuffle<1, 3, 5, 7>(low, high));
      if constexpr (Count > 2) {
        F32 next = load(from[0] + 2 * i + 8);
        if (Count == 4) next = fold(next, shuffle<1, 1, 1, 1>(next, next));
        result = fold(pairs, shuffle<1, 2, 3, 4>(Count == 4 ? pairs : even, next));
      }
    } else {
      result = foldAt(i, sum);
    }
    return IsSum ? result * scale : result;
  };
  constexpr bool kIsUnrolled = !IsSum && How == Way::Plain && Count < 4;
  F32 witness{};
  F32 sums[2] = {};
  if (length < 4) {
    for (; rows > 0; --rows, out.data += out.pitch) {
      storeFirst(out.data, resultAt(0, sums[0]), length);
      witness += sums[0];
      SMOLDER_EACH(k, Count) from[k] += pitches[k];
    }
  }
  for (const int last = length - 4; rows > 0; --rows, out.data += out.pitch) {
    int i = 0;
    // Two at a time, since each addition to the witness waits for the one before.
    for (; kIsUnrolled && i < last - 4; i += 8) {
      SMOLDER_EACH(j, 2) store(out.data + i + 4 * j, resultAt(i + 4 * j, sums[j]));
      witness += sums[0] + sums[1];
    }
    for (; i < last; i += 4) {
      store(out.data + i, resultAt(i, sums[0]));
      if (kIsUnrolled) break;
      witness += sums[0];
    }
    store(out.data + last, resultAt(last, sums[1]));
    witness += sums[0] + sums[1];
    SMOLDER_EACH(k, Count) from[k] += pitches[k];
  }
  return !IsSum && How == Way::Plain && any(witness != witness);
}

/// Four runs at a time are each folded to a vector, and those are transposed and folded to one.
template <bool IsSum>
void foldFourRuns(float* out, const float* runs, int count, int length, int step, float scale) {
  const auto fold = [](F32 a, F32 b) { return IsSum ? a + b : fastMax(a, b); };
  const int last = (length - 1) & -4;
  // Lanes past a run's end become what changes nothing: zero, or minus infinity.
  const I32 isInside = I32{0, 1, 2, 3} < length - last;
  const F32 ceiling = isInside ? splat(kInfinity) : splat(-kInfinity);
  for (int first = 0; first < count; first += 4) {
    const float* from[4];
    F32 v[4];
    SMOLDER_EACH(j, 4) {
      from[j] = runs + std::min(first + j, count - 1) * step;
      v[j] = IsSum ? keptIf(isInside, load(from[j] + last)) : fastMin(ceiling, load(from[j] + last));
    }
    for (int i = 0; i < last; i += 4) SMOLDER_EACH(j, 4) v[j] = fold(v[j], load(from[j] + i));
    transpose4x4(v[0], v[1], v[2], v[3]);
    const F32 result = fold(fold(v[0], v[1]), fold(v[2], v[3]));
    storeFirst(out + first, IsSum ? result * scale : result, count - first);
  }
}

using Kernel = bool (*)(RowBlock, const RowBlock*, int, int, float);

/// By the way, and by the number of blocks less one.
template <bool IsSum>
constexpr Kernel kKernels[][RowFolder::kMostBlocks] = {
    {foldBlocks<IsSum, 1, Way::Plain>, foldBlocks<IsSum, 2, Way::Plain>, foldBlocks<IsSum, 3, Way::Plain>,
     foldBlocks<IsSum, 4, Way::Plain>},
    {nullptr, foldBlocks<IsSum, 2, Way::EveryOther>, foldBlocks<IsSum, 3, Way::EveryOther>,
     foldBlocks<IsSum, 4, Way::EveryOther>}};

}  // namespace

float foldRun(bool isSum, const float* run, int count) {
  // The last vector overlaps the one before, so a sum leaves out the lanes that they share.
  const int last = count - 4;
  F32 best = load(run + last);
  F32 sum = I32{0, 1, 2, 3} < (-count & 3) ? F32{} : best;
  for (int i = 0; i < last; i += 4) {
    sum += load(run + i);
    best = fastMax(best, load(run + i));
  }
  best = fastMax(best, shuffle<2, 3, 0, 1>(best, best));
  return isSum ? sumLanes(sum) : fastMax(best[0], best[1]);
}

void foldRuns(bool isSum, float* out, const float* runs, int count, int length, int step, float scale) {
  (isSum ? foldFourRuns<true> : foldFourRuns<false>)(out, runs, count, length, step, scale);
}

void RowFolder::fold(RowBlock out, Shape shape, float scale) {
  const int way = shape.skips ? 1 : 0;
  isSuspect_ |= (isSum_ ? kKernels<true> : kKernels<false>)[way][count_ - 1](out, blocks_, shape.rows,
                                                                             shape.length, scale);
}

void RowFolder::add(RowBlock block) {
  if (count_ == kMostBlocks) {
    const RowBlock partial{blocks_[0].data == scratch_ ? scratch_ + scratchSize_ : scratch_, shape_.length};
    fold(partial, shape_, 1);
    blocks_[0] = partial;
    count_ = 1;
  }
  blocks_[count_++] = block;
}

void RowFolder::finish(RowBlock out, float scale) { fold(out, shape_, scale); }

}  // namespace smolder::kernels
