// Picks a method for a product, and cuts it into blocks for the caches and tasks for the threads. An
// element's sum depends only on the method and the depth of a block, never on the other cuts.
#include "kernels/gemm.h"

#include <algorithm>

#include "kernels/copy.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

/// A block of one factor stays in the L2 cache while the other passes.
constexpr int kBlockBytes = kGemmScratchBytes;
/// A `b` of this size stays in the L1 cache as it lies.
constexpr int kSmallBytes = 16 << 10;
constexpr int kFewRows = 8;
/// Threads share columns out in units of this many.
constexpr int kUnitCols = 32;

enum class Method : uint8_t { Panels, Dots };

struct Plan {
  Method method;
  /// Whether blocks of `b` are packed, rather than read where they lie.
  bool packs;
  int blockRows;
  int blockDepth;
  int blockCols;
};

/// The size of the fewest equal parts of `total` that are no larger than `most`.
int evenPart(int total, int most, int multiple) {
  return total <= most ? total : roundUp(ceilDiv(total, ceilDiv(total, most)), multiple);
}

Plan planFor(const Product& p) {
  const DType dtype = p.out.dtype;
  const int size = itemSize(dtype);
  const bool isSameType = p.b.dtype == dtype;
  const auto fitting = [size](int depth) {
    return std::max(kBlockBytes / size / depth / kUnitCols, 1) * kUnitCols;
  };

  if (p.panels.data != nullptr) {
    const int depth = evenPart(p.depth, 2048 / size, 4);
    return {Method::Panels, false, p.rows, depth, fitting(depth)};
  }
  const bool isDeep = p.depth >= 16 && (p.depth >= 4 * p.rows || (p.depth >= 256 && dtype == DType::Float32));
  const bool isNarrow = p.cols <= 4 && p.rows > 4 && p.depth >= 32;
  if (isFloat(dtype) && ((p.b.rowStride == 1 && isDeep) || isNarrow)) {
    const bool isDirect =
        p.b.rowStride == 1 && (isSameType || (p.rows == 1 && isHalf(p.b.dtype) && size == 4));
    const int depth = evenPart(p.depth, p.rows <= kFewRows ? 4096 : 1024, 4);
    return {Method::Dots, !isDirect, fitting(depth), depth, isDirect ? 256 : 8};
  }
  if (p.b.colStride == 1 && isSameType) {
    if (int64_t{p.depth} * p.cols * size <= kSmallBytes)
      return {Method::Panels, false, p.rows, p.depth, p.cols};
    if (p.rows <= kFewRows) return {Method::Panels, false, p.rows, p.cols * size <= 512 ? 128 : 8, 2048};
  }
  const int depth = evenPart(p.depth, 2048 / size, 4);
  return {Method::Panels, true, p.rows, depth, fitting(depth)};
}

void multiplyBlocks(const Product& p, const Plan& plan, int firstCol, int endCol, void* scratch) {
  const DType dtype = p.out.dtype;
  const int size = itemSize(dtype);
  const int width = kPanelBytes / size;
  for (int row = 0, rows = 0; row < p.rows; row += rows) {
    rows = std::min(plan.blockRows, p.rows - row);
    for (int col = firstCol, cols = 0; col < endCol; col += cols) {
      cols = std::min(plan.blockCols, endCol - col);
      Target out = p.out.from(row, col);
      for (int k = 0, depth = 0; k < p.depth; k += depth, out.accumulates = true) {
        depth = std::min(plan.blockDepth, p.depth - k);
        const void* a = p.a.from(row, k).data;
        Matrix b = p.b.from(k, col);
        if (plan.method == Method::Dots) {
          if (plan.packs) {
            packRows(scratch, b.transposed(), cols, depth, dtype);
            b = {scratch, 1, depth, dtype};
          }
          multiplyDots(out, a, p.a.rowStride, b, rows, depth, cols);
          continue;
        }
        Panels panels{b.data, width, b.rowStride};
        if (plan.packs) panels = packPanels(scratch, b, depth, cols, dtype);
        if (p.panels.data != nullptr) {
          panels = p.panels;
          panels.data = advance(panels.data, col / width * panels.panelStride + k * panels.depthStride, size);
        }
        multiplyPanels(out, a, p.a.rowStride, panels, rows, depth, cols);
      }
    }
  }
}

void fillWithBias(const Product& p, int rows) {
  uint64_t zero = 0;
  const Target& out = p.out;
  const Strided from = out.bias != nullptr ? Strided{const_cast<void*>(out.bias), out.dtype, {0, 1}}
                                           : Strided{&zero, out.dtype, {0, 0}};
  if (!out.accumulates) copy({rows, p.cols}, {out.data, out.dtype, {out.rowStride, 1}}, from);
}

}  // namespace

bool packsPanels(const Product& product) {
  if (product.rows == 0 || product.depth == 0 || product.cols == 0) return false;
  const Plan plan = planFor(product);
  return plan.method == Method::Panels && plan.packs;
}

int offsetAt(int index, const Dims& shape, const Dims& strides) {
  int offset = 0;
  for (int dim = shape.size() - 1; index > 0; index /= shape[dim--])
    offset += index % shape[dim] * strides[dim];
  return offset;
}

void gemmSerial(const Product& product, void* scratch) {
  multiplyBlocks(product, planFor(product), 0, product.cols, scratch);
}

void gemm(const Product& product, const Batch& batch) {
  const Product& p = product;
  if (p.rows == 0 || p.cols == 0) return;
  const int matrices = elementCount(batch.shape);
  if (matrices == 0) return;
  if (p.depth == 0) return fillWithBias(p, matrices * p.rows);

  const Plan plan = planFor(p);
  const int size = itemSize(p.out.dtype);

  const int scratchBytes =
      plan.packs ? plan.blockDepth * roundUp(std::min(plan.blockCols, p.cols), kPanelCols) * size : 0;
  const Scratch<char> scratch(static_cast<uint64_t>(scratchBytes) * threadCount());

  // Rows are shared out only if there are too few columns, since each group of rows packs `b` anew.
  const int units = ceilDiv(p.cols, kUnitCols);
  const int wantedGroups = threadCount() > 1 ? ceilDiv(4 * threadCount(), matrices * units) : 1;
  const int groupRows = std::max(32, roundUp(ceilDiv(p.rows, wantedGroups), kTileRows));
  const int groups = ceilDiv(p.rows, groupRows);
  const int64_t cycles =
      int64_t{std::min(groupRows, p.rows) + 2} * p.depth * std::min(kUnitCols, p.cols) * size / 32 + 50;

  parallelFor(matrices * groups * units, cycles, [&](int begin, int end, int thread) {
    for (int task = begin; task < end;) {
      const int unit = task % units;
      const int count = std::min(units - unit, end - task);
      const int row = task / units % groups * groupRows;
      const int matrix = task / units / groups;
      Product part = p;
      part.rows = std::min(groupRows, p.rows - row);
      part.out = p.out.from(matrix * p.rows + row, 0);
      part.a.data =
          advance(p.a.data, offsetAt(matrix, batch.shape, batch.aStrides) + row * p.a.rowStride, size);
      part.b.data = advance(p.b.data, offsetAt(matrix, batch.shape, batch.bStrides), itemSize(p.b.dtype));
      multiplyBlocks(part, plan, unit * kUnitCols,
                     unit + count == units ? p.cols : (unit + count) * kUnitCols,
                     scratch.data() + thread * scratchBytes);
      task += count;
    }
  });
}

}  // namespace smolder::kernels
