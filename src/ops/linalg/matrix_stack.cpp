#include "ops/linalg/matrix_stack.h"

#include "ops/elementwise/create.h"
#include "ops/linalg/linalg.h"
#include "ops/shape/layout.h"
#include "primitives/map.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "tensor/checks.h"

namespace smolder::ops {

Dims batchOf(const Tensor& x, const Dims& rest) { return x.shape().slice(0, x.rank() - 2) + rest; }

Term checkedMatrices(Term a) {
  requireRank(a, 2, kMaxRank);
  requireFloat(a);
  return a.as(widened(a->dtype()));
}

Term checkedSquares(Term a) {
  if (a->rank() >= 2 && rowsOf(a) != colsOf(a))
    fail(Fault::Shape, "needs square matrices, but the shape is {}", a->shape());
  return checkedMatrices(a);
}

RightSide::RightSide(Term a, Term b, bool takesBatchOfVectors)
    : isVector(b->rank() == 1 || (takesBatchOfVectors && b->shape() == batchOf(a, {rowsOf(a)}))),
      dtype(promote(a->dtype(), b->dtype())),
      columns((isVector ? b.unsqueezed(-1) : b).as(widened(dtype))) {
  requireFloat(b, "b");
  if (b->rank() == 0 || rowsOf(columns) != rowsOf(a)) {
    fail(Fault::Shape, "b must be a vector of {}, or matrices of that many rows, but its shape is {}",
         rowsOf(a), b->shape());
  }
}

Term RightSide::finish(Term x) const { return (isVector ? x.at(-1, 0) : x).as(dtype); }

Term workingCopy(Term x) {
  const Term copy = unwritten(x->shape(), x->dtype());
  fill(copy, x);
  return copy;
}

kernels::linalg::Matrix matrixAt(const Tensor& x, int index) {
  const auto& [shape, strides, offset] = x.layout();
  const int size = itemSize(x.dtype());
  const int rowDim = shape.size() - 2;
  char* data = x.data<char>();
  for (int dim = rowDim - 1; dim > 0; index /= shape[dim--]) data += index % shape[dim] * strides[dim] * size;
  data += index * strides[0] * size;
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

Term identity(int rows, int cols, Term like) { return term(eye, rows, cols, like->dtype()); }
Term solveUpper(Term upper, Term b) { return term(solveTriangular, upper, b, true); }
Term solveFromRight(Term upper, Term b) { return solveUpper(upper, b.t()).t(); }
Term mirrored(Term x) { return x.upper() + x.upper(1).t(); }

Tensors resultsLike(Term input, std::initializer_list<Term> results) {
  Tensors tensors = listOf(results);
  for (Tensor& result : tensors) result = Term(result).as(input->dtype());
  return tensors;
}

}  // namespace smolder::ops
