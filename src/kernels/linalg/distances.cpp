#include "kernels/linalg/distances.h"

#include <algorithm>

#include "kernels/loop_nest.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels::linalg {
namespace {

using namespace simd;

constexpr int kVectors = kDistancePanelBytes / 16;
/// Rows that share a panel while it is in the cache.
constexpr int kBlockRows = 16;

template <class T>
void measurePanel(void* out, const void* point, const void* panel, int depth, int cols) {
  Vec<T> sums[kVectors] = {};
  const T* others = static_cast<const T*>(panel);
  for (int k = 0; k < depth; ++k, others += kVectors * kLanes<T>) {
    const Vec<T> own = splat(static_cast<const T*>(point)[k]);
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const Vec<T> gap = load(others + v * kLanes<T>) - own;
      sums[v] = madd(gap, gap, sums[v]);
    }
  }
  Vec<T> done[kVectors];
  __builtin_memcpy(done, sums, sizeof done);
  for (int v = 0, col = 0; col < cols; ++v, col += kLanes<T>)
    storeFirst(static_cast<T*>(out) + col, sqrt(done[v]), cols - col);
}

}  // namespace

void measure(const Distances& distances) {
  const auto [batch, rows, cols, depth, dtype, points, panels, out] = distances;
  const int size = itemSize(dtype), width = kDistancePanelBytes / size, blocks = ceilDiv(rows, kBlockRows);
  const auto run = size == 4 ? measurePanel<float> : measurePanel<double>;
  parallelFor(batch * blocks, int64_t{cols} * (depth + 4) * size, [&](int begin, int end, int) {
    for (int task = begin; task < end; ++task) {
      const int set = task / blocks, first = set * rows + task % blocks * kBlockRows;
      for (int col = 0; col < cols; col += width) {
        const char* panel = advance(panels, (set * roundUp(cols, width) + col) * depth, size);
        for (int row = first; row < std::min(first + kBlockRows, (set + 1) * rows); ++row)
          run(advance(out, row * cols + col, size), advance(points, row * depth, size), panel, depth,
              std::min(width, cols - col));
      }
    }
  });
}

}  // namespace smolder::kernels::linalg
