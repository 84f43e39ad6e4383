// Cuts a product into blocks for the caches and tasks for the threads. An
// element's sum depends only on the method and the depth of a block, never on the other cuts.
#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <bit>

#include "kernels/copy.h"
#include "kernels/gemm/plan.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace gemm_plan;

/// A part of the depth that is summed on its own is at least this long, and there are at most this many.
constexpr int kLeastPartDepth = 128;
constexpr int kMostDepthParts = 8;
/// Each group of rows packs `b` anew, at the cost of about three rows: a tenth of this many.
constexpr int kLeastGroupRows = 32;

void multiplyBlock(const Product& p, const Plan& plan, void* scratch, int thread) {
  const DType dtype = p.out.dtype;
  Matrix b = p.b;
  if (plan.staging == Staging::Columns) {
    packRows(scratch, b.transposed(), p.cols, p.depth, dtype);
    b = {scratch, 1, p.depth, dtype};
  } else if (plan.staging == Staging::Rows) {
    packRows(scratch, b, p.depth, p.cols, dtype);
    b = {scratch, p.cols, 1, dtype};
  }
  Panels panels = p.panels.data != nullptr ? p.panels : Panels{b.data, panelColsOf(dtype), b.rowStride};
  if (plan.staging == Staging::Panels) panels = packPanels(scratch, b, p.depth, p.cols, dtype);
  if (plan.staging == Staging::WidenedPanels) {
    packRows(scratch, {panels.data, 0, 1, b.dtype}, 1, p.depth * roundUp(p.cols, kPanelCols));
    panels.data = scratch;
  }
  if (plan.method == Method::Panels)
    return multiplyPanels(p.out, p.a.data, p.a.rowStride, panels, p.rows, p.depth, p.cols, p.epilogue,
                          thread);
  if (plan.method == Method::Dots) {
    multiplyDots(p.out, p.a.data, p.a.rowStride, b, p.rows, p.depth, p.cols);
  } else {
    multiplyStreaming(p.out, p.a, b, p.rows, p.depth, p.cols);
  }
  if (p.epilogue != nullptr) p.epilogue->finish(p.out.data, p.out.rowStride, p.rows, p.cols, thread);
}

void multiplyBlocks(const Product& p, const Plan& plan, int firstCol, int endCol, void* scratch, int thread) {
  if (p.stored == nullptr && p.rows <= plan.blockRows && p.depth <= plan.blockDepth &&
      p.cols <= std::min(plan.blockCols, endCol - firstCol))
    return multiplyBlock(p, plan, scratch, thread);
  // Blocks of a few columns are not worth an epilogue each.
  const bool isNarrow = plan.blockCols < kUnitCols;
  Product block = p;
  for (int row = 0; row < p.rows; row += block.rows) {
    block.rows = std::min(plan.blockRows, p.rows - row);
    for (int col = firstCol; col < endCol; col += block.cols) {
      block.cols = std::min(plan.blockCols, endCol - col);
      block.out = p.out.from(row, col);
      for (int k = 0; k < p.depth; k += block.depth, block.out.accumulates = true) {
        block.depth = std::min(plan.blockDepth, p.depth - k);
        block.a = p.a.from(row, k);
        block.b = p.b.from(k, col);
        if (p.panels.data != nullptr) {
          const int offset = col / panelColsOf(p.out.dtype) * p.panels.panelStride + k * p.panels.depthStride;
          block.panels.data = advance(p.panels.data, offset, itemSize(p.out.dtype));
        }
        if (p.stored != nullptr) block.panels = storedPanels(p, k, block.depth, col);
        block.epilogue = k + block.depth == p.depth && !isNarrow ? p.epilogue : nullptr;
        multiplyBlock(block, plan, scratch, thread);
      }
    }
    if (isNarrow && p.epilogue != nullptr)
      p.epilogue->finish(p.out.from(row, firstCol).data, p.out.rowStride, block.rows, endCol - firstCol,
                         thread);
  }
}

/// How many parts of the depth are multiplied on their own, and then summed. Threads then read whole rows of
/// `b`, and have work even if the result is tiny.
int depthPartsOf(const Product& p) {
  const bool pays = p.rows <= kMostStreamedRows && p.b.colStride == 1 && p.out.dtype == DType::Float32 &&
                    p.panels.data == nullptr && p.stored == nullptr &&
                    int64_t{p.depth} * p.cols >= kBlockBytes / 4;
  return pays ? static_cast<int>(
                    std::bit_floor<unsigned>(std::min(p.depth / kLeastPartDepth, kMostDepthParts)))
              : 1;
}

void multiplyInParts(const Product& p, const Plan& plan, int parts, char* scratch, int scratchBytes) {
  static constexpr float kOnes[kMostDepthParts] = {1, 1, 1, 1, 1, 1, 1, 1};
  const int stride = roundUp(p.cols, 16) | 16;  // Keeps the rows out of each other's cache sets.
  const int size = p.rows * stride;
  const Scratch<float> sums(static_cast<uint64_t>(parts) * size);
  const int depth = p.depth / parts;
  parallelFor(parts, int64_t{p.rows + 2} * depth * p.cols / 8, [&](int begin, int end, int thread) {
    for (int part = begin; part < end; ++part) {
      const int k = part * depth;
      multiplyBlocks({{&sums[part * size], stride},
                      p.a.from(0, k),
                      p.b.from(k, 0),
                      p.rows,
                      part + 1 < parts ? depth : p.depth - k,
                      p.cols},
                     plan, 0, p.cols, scratch + thread * scratchBytes, thread);
    }
  });
  for (int row = 0; row < p.rows; ++row)
    multiplyPanels(p.out.from(row, 0), kOnes, 0, {&sums[row * stride], kPanelCols, size}, 1, parts, p.cols,
                   p.epilogue);
}

void fillWithBias(const Product& p, int rows) {
  uint64_t zero = 0;
  const Target& out = p.out;
  const Strided from = out.bias != nullptr ? Strided{const_cast<void*>(out.bias), out.dtype, {0, 1}}
                                           : Strided{&zero, out.dtype, {0, 0}};
  if (!out.accumulates) copy({rows, p.cols}, {out.data, out.dtype, {out.rowStride, 1}}, from);
}

}  // namespace

int storedDepth(int depth) { return panelDepthOf(depth, DType::Float32); }

void storePanels(void* to, const Matrix& b, int depth, int cols) {
  for (int k = 0, step = storedDepth(depth); k < depth; k += step)
    packPanels(static_cast<float*>(to) + k * roundUp(cols, kPanelCols), b.from(k, 0),
               std::min(step, depth - k), cols);
}

bool packsPanels(const Product& product) {
  if (product.rows == 0 || product.depth == 0 || product.cols == 0) return false;
  return planFor(product).staging == Staging::Panels;
}

int offsetAt(int index, const Dims& shape, const Dims& strides) {
  int offset = 0;
  for (int dim = shape.size() - 1; dim > 0; index /= shape[dim--])
    offset += index % shape[dim] * strides[dim];
  return offset + index * strides[0];
}

void gemmSerial(const Product& product, void* scratch) {
  multiplyBlocks(product, planFor(product), 0, product.cols, scratch, 0);
}

void gemm(const Product& product, const Batch& batch) {
  const Product& p = product;
  if (p.rows == 0 || p.cols == 0) return;
  const int matrices = elementCount(batch.shape);
  if (matrices == 0) return;
  if (p.depth == 0) return fillWithBias(p, matrices * p.rows);

  if (matrices > 1 && isTiny(p)) return multiplyTiny(p, batch);

  const Plan plan = planFor(p);
  const int size = itemSize(p.out.dtype);

  const int scratchBytes =
      plan.staging != Staging::None
          ? plan.blockDepth * roundUp(std::min(plan.blockCols, p.cols), kPanelCols) * size
          : 0;
  const Scratch<char> scratch(static_cast<uint64_t>(scratchBytes) * threadCount());

  if (const int parts = depthPartsOf(p); matrices == 1 && parts > 1)
    return multiplyInParts(p, plan, parts, scratch.data(), scratchBytes);

  // Rows are shared out only if there are too few columns, since each group of rows packs `b` anew.
  const int units = ceilDiv(p.cols, kUnitCols);
  const int wantedGroups = threadCount() > 1 ? ceilDiv(4 * threadCount(), matrices * units) : 1;
  const int groupRows = std::max(kLeastGroupRows, roundUp(ceilDiv(p.rows, wantedGroups), kTileRows));
  const int groups = ceilDiv(p.rows, groupRows);
  const int64_t cycles =
      int64_t{std::min(groupRows, p.rows) + 2} * p.depth * std::min(kUnitCols, p.cols) * size / 32 + 50;

  parallelFor(matrices * groups * units, cycles, [&](int begin, int end, int thread) {
    Product part = p;
    int unit = begin % units;
    int row = begin / units % groups * groupRows;
    for (int matrix = begin / units / groups, left = end - begin; left > 0;) {
      const int count = std::min(units - unit, left);
      part.rows = std::min(groupRows, p.rows - row);
      part.out.data = advance(p.out.data, (matrix * p.rows + row) * p.out.rowStride, size);
      part.a.data =
          advance(p.a.data, offsetAt(matrix, batch.shape, batch.aStrides) + row * p.a.rowStride, size);
      part.b.data = advance(p.b.data, offsetAt(matrix, batch.shape, batch.bStrides), itemSize(p.b.dtype));
      multiplyBlocks(part, plan, unit * kUnitCols,
                     unit + count == units ? p.cols : (unit + count) * kUnitCols,
                     scratch.data() + thread * scratchBytes, thread);
      left -= count;
      unit = 0;
      row += part.rows;
      if (row == p.rows) {
        row = 0;
        ++matrix;
      }
    }
  });
}

}  // namespace smolder::kernels
