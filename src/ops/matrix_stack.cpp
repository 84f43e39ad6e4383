#include "ops/matrix_stack.h"

#include "ops/arithmetic.h"
#include "ops/cast.h"
#include "ops/index.h"
#include "ops/layout.h"
#include "ops/linalg.h"
#include "ops/map.h"
#include "ops/matmul.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "tensor/promotion.h"

namespace smolder::ops {

Dims batchOf(const Tensor& x, const Dims& rest) { return x.shape().slice(0, x.rank() - 2) + rest; }

Tensor checkedMatrices(const Tensor& a) {
  requireRank(a, 2, kMaxRank);
  requireFloat(a);
  return cast(a, widened(a.dtype()));
}

Tensor checkedSquares(const Tensor& a) {
  if (a.rank() >= 2 && rowsOf(a) != colsOf(a))
    fail(Fault::Shape, "needs square matrices, but the shape is {}", a.shape());
  return checkedMatrices(a);
}

Tensor workingCopy(const Tensor& x) {
  Tensor copy = Tensor::empty(x.shape(), x.dtype());
  fill(copy, x);
  return copy;
}

kernels::linalg::Matrix matrixAt(const Tensor& x, int index) {
  const auto& [shape, strides, offset] = x.layout();
  const int size = itemSize(x.dtype());
  const int rowDim = shape.size() - 2;
  char* data = x.data<char>();
  for (int dim = rowDim - 1; index > 0; index /= shape[dim--])
    data += index % shape[dim] * strides[dim] * size;
  return {data, shape[rowDim], shape[rowDim + 1], strides[rowDim] * size, strides[rowDim + 1] * size, size};
}

void forEachMatrix(const Tensor& x, uint64_t bytes, const char* problem,
                   FunctionRef<bool(int index, kernels::linalg::Arena arena)> body) {
  const int count = elementCount(batchOf(x));
  if (count == 0) return;
  bytes = (bytes + 63) & ~uint64_t{63};
  const Scratch<char> arenas(bytes * (count == 1 ? 1 : threadCount()));
  const Scratch<bool> isFine(count);
  const int64_t cycles =
      200 + int64_t{x.size() / count} * (20 + (rowsOf(x) < colsOf(x) ? rowsOf(x) : colsOf(x)) / 4);
  parallelFor(count, cycles, [&](int begin, int end, int thread) {
    for (int index = begin; index < end; ++index) isFine[index] = body(index, {&arenas[bytes * thread]});
  });
  for (int index = 0; index < count; ++index) {
    if (isFine[index]) continue;
    if (x.rank() == 2) fail(Fault::Argument, "the matrix is {}", problem);
    fail(Fault::Argument, "matrix {} of the batch is {}", index, problem);
  }
}

Tensor columnDots(const Tensor& a, const Tensor& b) { return matmul(transpose(a), b); }
Tensor rowDots(const Tensor& a, const Tensor& b) { return matmul(a, transpose(b)); }

Tensor solveFromRight(const Tensor& upper, const Tensor& b) {
  return transpose(solveTriangular(upper, transpose(b), true));
}

Tensor mirrored(const Tensor& x) { return add(triu(x, 0), transpose(triu(x, 1))); }

}  // namespace smolder::ops
