#include "kernels/fold_rows.h"

#include "kernels/gemm_vectors.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// The last vector of a row overlaps the one before. Gives whether a maximum's inputs sum to NaN.
template <bool IsSum, int Count, bool Skips>
bool foldBlocks(RowBlock out, const RowBlock* blocks, int rows, int length, float scale) {
  constexpr bool kWatches = !IsSum && !Skips;
  const float* from[Count];
  SMOLDER_EACH(k, Count) from[k] = blocks[k].data;
  F32 witness{};
  const auto foldAt = [&](int i, F32& sum) {
    F32 values[Count];
    SMOLDER_EACH(k, Count) values[k] = load(from[k] + i);
    sum = values[0];
    F32 best = values[0];
    SMOLDER_EACH(k, Count - 1) {
      sum += values[k + 1];
      best = fastMax(best, values[k + 1]);
    }

    return IsSum ? sum : best;
  };
  const auto resultAt = [&](int i, F32& sum) {
    const F32 result =
        Skips ? shuffle<0, 2, 4, 6>(foldAt(2 * i, sum), foldAt(2 * i + 4, sum)) : foldAt(i, sum);
    return IsSum ? result * scale : result;
  };
  const int last = length > 4 ? length - 4 : 0;
  for (; rows > 0; --rows, out.data += out.pitch) {
    F32 sums[2];
    int i = 0;
    // Two at a time, since each addition to the witness waits for the one before.
    for (; kWatches && i < last - 4; i += 8) {
      SMOLDER_EACH(j, 2) store(out.data + i + 4 * j, resultAt(i + 4 * j, sums[j]));
      witness += sums[0] + sums[1];
    }
    sums[0] = F32{};
    for (; i < last; i += 4) {
      store(out.data + i, resultAt(i, sums[0]));
      if (kWatches) break;
    }
    storeFirst(out.data + last, resultAt(last, sums[1]), length);
    if (kWatches) witness += sums[0] + sums[1];
    SMOLDER_EACH(k, Count) from[k] += blocks[k].pitch;
  }
  return any(witness != witness);
}

using Kernel = bool (*)(RowBlock, const RowBlock*, int, int, float);

template <bool IsSum, bool Skips>
constexpr Kernel kKernels[] = {foldBlocks<IsSum, 1, Skips>, foldBlocks<IsSum, 2, Skips>,
                               foldBlocks<IsSum, 3, Skips>};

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

void RowFolder::fold(RowBlock out, Shape shape, float scale) {
  static constexpr const Kernel* kTables[] = {kKernels<false, false>, kKernels<false, true>,
                                              kKernels<true, false>, kKernels<true, true>};
  isSuspect_ |= kTables[2 * isSum_ + shape.skips][count_ - 1](out, blocks_, shape.rows, shape.length, scale);
}

void RowFolder::add(RowBlock block) {
  if (count_ == 3) {
    const int length = shape_.skips ? 2 * shape_.length - 1 : shape_.length;
    const RowBlock partial{blocks_[0].data == spare_ ? spare_ + spareSize_ : spare_, length};
    fold(partial, {shape_.rows, length}, 1);
    blocks_[0] = partial;
    count_ = 1;
  }
  blocks_[count_++] = block;
}

void RowFolder::finish(RowBlock out, float scale) { fold(out, shape_, scale); }

}  // namespace smolder::kernels
