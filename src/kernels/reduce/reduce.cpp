#include "kernels/reduce/reduce.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/copy.h"
#include "kernels/reduce/fold.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

constexpr int kTileElements = 8192;
constexpr int kTileElementsInPlace = 1 << 18;
/// Rows shorter than this are folded the other way round, across many of them at once.
constexpr int kShortRow = 12;
/// The work is cut into blocks by its size alone, so that results do not depend on the thread count.
constexpr int kBlockElements = 1 << 16;
constexpr int kMostBlocks = 16;

/// Folds one block. The operands are the input and the totals.
void reduceBlock(const Folds& folds, DType computeType, const Dims& shape, const Strided* operands) {
  TileBuffer<kTileElements> buffer;
  TileBuffer<kTileElements> spare;
  LoopNest nest(shape, operands, 2);
  const bool isReadable = operands[0].dtype == computeType && nest.colStride(0) == 1;
  const bool goesByRows = folds.takesShortRows && nest.colStride(1) == 0 && nest.stride(1, 1) == 1;
  // What needs no buffer is taken in large tiles, so that runs are long and totals are seldom touched.
  const bool isInPlace = isReadable && nest.colStride(1) <= 1 && nest.cols() >= (goesByRows ? 4 : kShortRow);
  nest.visit(
      0, nest.cut(isInPlace ? kTileElementsInPlace : kTileElements, nest.colStride(1) != 0),
      [&](const Tile& tile) {
        Plane data = tile.planes[0];
        Plane totals = tile.planes[1];
        int rows = tile.rows;
        int cols = tile.cols;
        const bool canTurn = totals.rowStride == 0 || (totals.rowStride == 1 && totals.colStride == 0);
        if (!isInPlace && (totals.colStride > 1 || (cols < kShortRow && rows > 2 * cols && canTurn))) {
          data = data.transposed();
          totals = totals.transposed();
          std::swap(rows, cols);
        }
        if (data.colStride != 1 || operands[0].dtype != computeType) {
          data = gatherPlane(buffer.bytes, computeType, data, operands[0].dtype, rows, cols, spare.bytes);
        }
        if (totals.colStride == 0) return folds.rows(totals.data, totals.rowStride, data, rows, cols);
        if (totals.colStride == 1 && totals.rowStride == 0)
          return folds.columns(totals.data, data, rows, cols);
        for (int row = 0; row < rows; ++row) {  // Both dims are kept: each element has a total of its own.
          const Plane column{advance(data.data, row * data.rowStride, itemSize(computeType)), 1, 1};
          char* first = advance(totals.data, row * totals.rowStride, itemSize(operands[1].dtype));
          totals.colStride == 1 ? folds.columns(first, column, 1, cols)
                                : folds.rows(first, totals.colStride, column, cols, 1);
        }
      });
}

/// The outermost dim that is long enough, or else the longest.
int dimToCut(const Dims& shape, const Dims& strides, int blocks) {
  int best = 0;
  for (int dim = 1; dim < shape.size(); ++dim) {
    const bool bothLong = shape[dim] >= blocks && shape[best] >= blocks;
    if (bothLong ? std::abs(strides[dim]) > std::abs(strides[best]) : shape[dim] > shape[best]) best = dim;
  }
  return best;
}

}  // namespace

DType totalType(Reduction reduction, DType dtype) {
  if (reduction >= Reduction::Any) return DType::Uint8;
  if (reduction >= Reduction::Max)
    return dtype <= DType::Uint8                           ? DType::Uint8
           : dtype == DType::Int8 || dtype == DType::Int16 ? dtype
                                                           : widened(dtype);
  return isFloat(dtype) ? DType::Float64 : DType::Int64;
}

void reduce(Reduction reduction, const Dims& shape, const Strided& totals, int totalCount,
            const Strided& given) {
  const bool isSum = reduction == Reduction::Sum || reduction == Reduction::SumOfSquares;
  // A bool is a byte of 0 or 1, so it needs no converting. Nor does any byte, to be told from zero.
  const bool isTruth = reduction >= Reduction::Any;
  const bool isByte = given.dtype == DType::Bool || (isTruth && itemSize(given.dtype) == 1);
  const DType computeType = isSum ? widened(given.dtype) : isTruth && !isByte ? DType::Bool : totals.dtype;
  const Strided input{given.data, isByte ? DType::Uint8 : given.dtype, given.strides};
  const Folds folds = foldsFor(reduction, computeType);
  folds.start(totals.data, totalCount);
  const int elements = elementCount(shape);
  if (elements == 0) return;
  int blocks = std::min(elements / kBlockElements, kMostBlocks);
  if (blocks < 2) {
    const Strided operands[] = {input, totals};
    return reduceBlock(folds, computeType, shape, operands);
  }

  // Blocks of a reduced dim need totals of their own, which must stay small beside the input.
  const int dim = dimToCut(shape, input.strides, blocks);
  const bool isReduced = totals.strides[dim] == 0;
  blocks = std::min({blocks, shape[dim], isReduced ? std::max(1, elements / totalCount / 128) : blocks});
  const int totalSize = itemSize(totals.dtype);
  const int extraCount = isReduced ? (blocks - 1) * totalCount : 0;
  const Scratch<char> extra(static_cast<uint64_t>(extraCount) * totalSize);
  folds.start(extra.data(), extraCount);
  parallelFor(blocks, elements / blocks / 4, [&](int begin, int end, int) {
    for (int block = begin; block < end; ++block) {
      const auto edge = [&](int index) { return static_cast<int>(int64_t{shape[dim]} * index / blocks); };
      Strided operands[] = {input, totals};
      for (Strided& operand : operands) {
        operand.data = advance(operand.data, edge(block) * operand.strides[dim], itemSize(operand.dtype));
      }
      if (isReduced && block > 0)
        operands[1].data = advance(extra.data(), (block - 1) * totalCount, totalSize);
      reduceBlock(folds, computeType, shape.with(dim, edge(block + 1) - edge(block)), operands);
    }
  });
  const Folds joins =
      foldsFor(reduction == Reduction::SumOfSquares ? Reduction::Sum : reduction, totals.dtype);
  if (extraCount > 0) joins.columns(totals.data, {extra.data(), totalCount, 1}, blocks - 1, totalCount);
}

}  // namespace smolder::kernels
