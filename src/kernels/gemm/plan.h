// Picks the method of a dense product, and the sizes of its blocks.
#pragma once

#include "kernels/gemm/gemm.h"

namespace smolder::kernels::gemm_plan {

/// A block of one factor stays in the L2 cache while the other passes.
constexpr int kBlockBytes = kGemmScratchBytes;
/// Blocks, and threads' shares, have whole multiples of this many columns: two cache lines of a float32 row.
constexpr int kUnitCols = 32;
/// Streaming keeps the sums in memory, which without a fused multiply-add soon costs more than packing.
extern const int kMostStreamedRows;

enum class Method : uint8_t { Panels, Dots, Streaming };

/// How a block of `b` is brought to the kernel.
enum class Staging : uint8_t { None, Panels, WidenedPanels, Rows, Columns };

struct Plan {
  Method method;
  Staging staging;
  int blockRows;
  int blockDepth;
  int blockCols;
};

Plan planFor(const Product& product);

/// The depth of a block of packed panels.
int panelDepthOf(int depth, DType dtype);

/// Whether a batch of such products needs no plan, and goes to `multiplyTiny`.
bool isTiny(const Product& product);
void multiplyTiny(const Product& product, const Batch& batch);

/// The block of a `stored` factor that starts at `k` and has this depth, from a column on.
inline Panels storedPanels(const Product& p, int k, int depth, int col) {
  return {advance(p.stored, k * roundUp(p.cols, kPanelCols) + col * depth, itemSize(p.b.dtype)),
          depth * kPanelCols};
}

inline int panelColsOf(DType dtype) { return itemSize(dtype) == 4 ? kPanelCols : kPanelCols / 2; }

}  // namespace smolder::kernels::gemm_plan
