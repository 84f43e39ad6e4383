// Matrices made from vectors and from other matrices.
#include <algorithm>
#include <cstdlib>

#include "autodiff/record.h"
#include "kernels/linalg/distances.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/matrix_stack.h"
#include "ops/reduce/statistics.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

/// The most differences that are held at once, so that they stay in the cache.
constexpr int kMostDifferences = 1 << 17;

/// Both are [batch, points, depth].
Tensor euclideanDistances(const Tensor& a, const Tensor& b) {
  const Terms scope;
  const int batch = a.shape()[0], cols = rowsOf(b), depth = colsOf(a);
  const int width = kernels::linalg::kDistancePanelBytes / itemSize(a.dtype()), count = ceilDiv(cols, width);
  const double amounts[] = {0, 1.0 * count * width - cols, 0, 0};
  const Term padded = term(pad, Term(b).detached(), amounts, PadMode::Constant, Terms::place());
  const Term panels = term(contiguous, padded.reshaped({batch, count, width, depth}).t());
  const Term out = unwritten({batch, rowsOf(a), cols}, a.dtype());
  kernels::linalg::measure({batch, rowsOf(a), cols, depth, a.dtype(),
                            term(contiguous, Term(a).detached())->data(), panels->data(), out->data()});
  const auto rule = [a, b](const autodiff::Step& step, Tensor* gradients) {
    const Terms scope;
    const Term shares = term(overLength, step.cotangent, step.output);
    if (step.wants(0)) gradients[0] = times(a, shares.summed(2).unsqueezed(2)) - shares * b;
    if (step.wants(1)) gradients[1] = times(b, shares.summed(1).unsqueezed(2)) - shares.t() * a;
  };
  return record(out).wrtAll({a, b}, rule).keepingOutput();
}

/// `a` is [batch, rows, depth, 1], and `b` is [batch, 1, depth, cols].
Tensor anyDistances(const Tensor& a, const Tensor& b, double p) {
  const Terms scope;
  const int rows = a.shape()[1];
  if (rows < 2 || int64_t{rows} * b.size() <= kMostDifferences)
    return term(norm, Term(a) - b, Dims{2}, false, p);
  return joined(term(anyDistances, Term(a).head(1, rows / 2), b, p),
                term(anyDistances, Term(a).tail(1, rows / 2), b, p), 1);
}

}  // namespace

Tensor diag(const Tensor& x, int offset) {
  requireRank(x, 1, 2);
  if (x.rank() == 2) return diagonal(x, offset, 0, 1);
  const int size = checkedSize(x.size() + std::abs(int64_t{offset}));
  return embedRegion({size, size},
                     {x.shape(),
                      {size + 1},
                      x.size() == 0 ? 0
                      : offset < 0  ? -offset * size
                                    : offset},
                     x);
}

Tensor kron(const Tensor& a, const Tensor& b) {
  const Terms scope;
  const int rank = std::max(a.rank(), b.rank());
  Term x = Term(a).reshaped(Dims::filled(rank - a.rank(), 1) + a.shape());
  Term y = Term(b).reshaped(Dims::filled(rank - b.rank(), 1) + b.shape());
  Dims shape, left, right;
  for (int dim = 0; dim < rank; ++dim) {
    const int outer = x.size(dim), inner = y.size(dim), size = checkedSize(int64_t{outer} * inner);
    shape.push(size);
    // Each dim is split in two, over which the factors broadcast, as far as the limit on rank allows.
    if (dim < kMaxRank - rank) {
      left = left + Dims{outer, 1};
      right = right + Dims{1, inner};
      continue;
    }
    x = term(repeatInterleave, x, inner, dim);
    y = term(repeat, y, Dims::filled(rank, 1).with(dim, outer));
    left.push(size);
    right.push(size);
  }
  return times(x.reshaped(left), y.reshaped(right)).reshaped(shape);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& left, const Dims& right) {
  const Terms scope;
  const int count = left.size(), kept = a.rank() - count;
  Dims last = Dims::upTo(count);
  for (int& dim : last) dim -= count;
  const Term x = term(moveDims, a, left, last), y = term(moveDims, b, right, Dims::upTo(count));
  const Dims rows = x->shape().slice(0, kept), inner = x->shape().slice(kept, a.rank());
  const Dims cols = y->shape().slice(count, b.rank());
  if (inner != y->shape().slice(0, count))
    fail(Fault::Shape, "dims {} of shape {} must have the sizes of dims {} of {}", left, a.shape(), right,
         b.shape());
  const int depth = elementCount(inner);
  return (x.reshaped({elementCount(rows), depth}) * y.reshaped({depth, elementCount(cols)}))
      .reshaped(rows + cols);
}

Tensor cdist(const Tensor& a, const Tensor& b, double p) {
  const Terms scope;
  if (std::min(a.rank(), b.rank()) < 2 || colsOf(a) != colsOf(b))
    fail(Fault::Shape, "needs points in rows of one length, but got shapes {} and {}", a.shape(), b.shape());
  if (p < 0) fail(Fault::Argument, "p must be at least 0, but is {}", p);
  const DType dtype = floating(resultType(a, b));
  const Dims batch = broadcastShapes(batchOf(a), batchOf(b));
  const auto sets = [&](Term x) {
    const Dims points = {rowsOf(x), colsOf(x)};
    return term(expand, x.as(widened(dtype)), batch + points).reshaped(Dims{elementCount(batch)} + points);
  };
  const Dims shape = batch + Dims{rowsOf(a), rowsOf(b)};
  elementCount(shape);
  const Term out = p == 2 || colsOf(a) == 0 ? term(euclideanDistances, sets(a), sets(b))
                                            : term(anyDistances, sets(a).unsqueezed(3),
                                                   term(contiguous, sets(b).t()).unsqueezed(1), p);
  return out.reshaped(shape).as(dtype);
}

}  // namespace smolder::ops
