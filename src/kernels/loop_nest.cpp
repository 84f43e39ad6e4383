#include "kernels/loop_nest.h"

#include <algorithm>
#include <cstdlib>

namespace smolder::kernels {
namespace {

/// A cache line of floats.
constexpr int kTallRows = 16;
/// A transposed operand's tile grows to this many rows, once it has `kLeastCols`.
constexpr int kMostTallRows = 64;
constexpr int kLeastCols = 128;

}  // namespace

LoopNest::LoopNest(const Dims& shape, const Strided* operands, int count)
    : operands_(operands), count_(count) {
  int order[kMaxRank];
  int kept = 0;
  const Dims& leader = operands[0].strides;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) continue;
    int at = kept++;
    for (; at > 0 && std::abs(leader[order[at - 1]]) > std::abs(leader[dim]); --at) order[at] = order[at - 1];
    order[at] = dim;
  }
  for (int i = 0; i < kept; ++i) {
    Loop loop{shape[order[i]], {}};
    bool merges = depth_ > 0;
    for (int k = 0; k < count; ++k) {
      loop.strides[k] = operands[k].strides[order[i]];
      merges = merges && loop.strides[k] == int64_t{loops_[depth_ - 1].strides[k]} * loops_[depth_ - 1].size;
    }
    if (merges) {
      loops_[depth_ - 1].size *= loop.size;
    } else {
      loops_[depth_++] = loop;
    }
  }
  if (depth_ == 0) loops_[depth_++] = {1, {1, 1, 1, 1, 1}};
  if (depth_ == 1) loops_[depth_++] = {1, {}};
}

bool LoopNest::bringTransposedDimToRows() {
  for (int k = 1; k < count_; ++k) {
    if (std::abs(loops_[0].strides[k]) <= 1) continue;
    for (int level = 1; level < depth_; ++level) {
      if (loops_[level].strides[k] != 1) continue;
      std::swap(loops_[1], loops_[level]);
      return true;
    }
  }
  return false;
}

int LoopNest::cut(int elements, bool isTall) {
  // A transposed operand is read down the rows, so squarer tiles use more of each page that they touch.
  const int tallRows = bringTransposedDimToRows()
                           ? std::clamp(elements / kLeastCols, kTallRows, kMostTallRows)
                       : isTall ? kTallRows
                                : 1;
  const int fewestRows = std::min(loops_[1].size, tallRows);
  tileCols_ = std::min(loops_[0].size, (elements / fewestRows) & ~15);
  tileRows_ = std::min(loops_[1].size, elements / tileCols_);
  if (tileRows_ < loops_[1].size && tileRows_ > kTallRows) tileRows_ &= ~(kTallRows - 1);
  int tiles = ceilDiv(loops_[0].size, tileCols_) * ceilDiv(loops_[1].size, tileRows_);
  for (int level = 2; level < depth_; ++level) tiles *= loops_[level].size;
  return tiles;
}

void LoopNest::visit(int begin, int end, FunctionRef<void(const Tile&)> body) const {
  const auto stepOf = [this](int level) { return level == 0 ? tileCols_ : level == 1 ? tileRows_ : 1; };
  int at[kMaxRank] = {};
  for (int level = 0, rest = begin; rest > 0; ++level) {
    const int steps = ceilDiv(loops_[level].size, stepOf(level));
    at[level] = rest % steps * stepOf(level);
    rest /= steps;
  }
  for (int index = begin; index < end; ++index) {
    Tile tile;
    tile.cols = std::min(tileCols_, loops_[0].size - at[0]);
    tile.rows = std::min(tileRows_, loops_[1].size - at[1]);
    for (int k = 0; k < count_; ++k) {
      int offset = 0;
      for (int level = 0; level < depth_; ++level) offset += at[level] * loops_[level].strides[k];
      tile.planes[k] = {advance(operands_[k].data, offset, itemSize(operands_[k].dtype)),
                        loops_[1].strides[k], loops_[0].strides[k]};
    }
    body(tile);
    for (int level = 0; level < depth_; ++level) {
      const bool isLast = loops_[level].size - at[level] <= stepOf(level);
      at[level] = isLast ? 0 : at[level] + stepOf(level);
      if (!isLast) break;
    }
  }
}

}  // namespace smolder::kernels
