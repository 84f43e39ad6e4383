#include "ops/sort/order.h"

#include "autodiff/record.h"
#include "kernels/reduce/along.h"
#include "kernels/sort/sort.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/elementwise/halves.h"
#include "ops/elementwise/math.h"
#include "ops/index/index.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/terms.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

using kernels::Reduction;

int lengthOf(const Tensor& x, int axis) { return x.rank() == 0 ? 1 : x.shape()[axis]; }

/// A tensor made dense in `dtype` and in its own memory order, so that a transposed one is not copied.
struct Block {
  Block(const Tensor& x, int axis, DType dtype)
      : order(x.layout().memoryOrder()), values(inOrder(cast(x.detached(), dtype), order)) {
    int* side = &along.outer;
    for (const int dim : order) {
      if (dim == axis) side = &along.inner;
      (dim == axis ? along.length : *side) *= x.shape()[dim];
    }
  }

  Dims order;
  Tensor values;
  kernels::Along along{1, 1, 1};
};

Tensor scan(Reduction reduction, const Tensor& x, int axis) {
  const bool picks = reduction == Reduction::Max || reduction == Reduction::Min;
  const DType dtype = picks || isFloat(x.dtype()) ? x.dtype() : DType::Int64;
  const Block block(x, axis, widened(dtype));
  const Tensor out = Tensor::empty(x.shape(), block.values.dtype(), block.order);
  kernels::scan(reduction, out.dtype(), block.along, out.data(), block.values.data());
  return cast(out, dtype);
}

Term reversed(Term x, int axis) { return term(flip, x, Dims{axis}); }

Tensor sumFromEnd(const Tensor& x, int axis) {
  const Terms scope;
  return reversed(term(cumsum, reversed(x, axis), axis), axis);
}

/// Moved toward the front along `axis`, or with a negative `count` toward the end, with `filler` in the gap.
Term shifted(Term x, int axis, int count, double filler) {
  const double amounts[] = {-static_cast<double>(count), static_cast<double>(count)};
  return term(pad, x.moved(axis, -1), amounts, PadMode::Constant, number(filler)).moved(-1, axis);
}

/// s[i] = g[i] + x[i + 1] s[i + 1], by doubling the reach each round. It never divides, so zeros are safe.
Tensor carriedBack(Grad g, const Tensor& x, int axis) {
  Tensor sums = g;
  Tensor factors = shifted(x, axis, 1, 0);
  for (int64_t reach = 1; reach < x.shape()[axis]; reach *= 2) {
    const Terms round;
    sums = Term(sums) + times(factors, shifted(sums, axis, static_cast<int>(reach), 0));
    factors = times(factors, shifted(factors, axis, static_cast<int>(reach), 0));
  }
  return sums;
}

Tensor runningPick(Reduction reduction, const Tensor& x, int dim) {
  const int axis = normalizeDim(dim, x.rank());
  if (x.rank() == 0) return x;
  return record(scan(reduction, x, axis)).wrt(x, [x, axis](Grad g, const Tensor& y) -> Tensor {
    const Terms scope;
    // As in PyTorch, the latest of equal values takes the gradient.
    const int length = x.shape()[axis];
    const Term positions = term(iota, length).reshaped(Dims::filled(x.rank(), 1).with(axis, length));
    const Term isPicked = either(term(eq, x, x), term(eq, x, y), term(ne, x, x));
    const Term sources = term(cummax, either(isPicked, positions, number(0)), axis);
    return term(scatter, term(zeros, x.shape(), g.dtype()), axis, sources, g, Combine::Add);
  });
}

/// Runs a reduction of one dim that keeps it, over `dim` or over the flattened tensor.
Tensor overOneDim(const Tensor& x, std::optional<int> dim, bool keepDim,
                  FunctionRef<Tensor(const Tensor&, int)> reduce) {
  const int axis = dim ? normalizeDim(*dim, x.rank()) : 0;
  if (!dim || x.rank() == 0) return reshape(reduce(flatten(x), 0), Dims::filled(keepDim ? x.rank() : 0, 1));
  const Tensor kept = reduce(x, axis);
  return keepDim ? kept : squeeze(kept, Dims{axis});
}

Tensor positionOfExtreme(const Tensor& x, int axis, bool isMax) {
  if (x.shape()[axis] == 1) return zeros(x.shape(), DType::Int32);
  const Block block(x, axis, x.dtype());
  const Tensor targets = inOrder((isMax ? max : min)(block.values, Dims{axis}, true), block.order);
  Tensor out = Tensor::empty(targets.shape(), DType::Int32, block.order);
  kernels::findFirst(targets.dtype(), block.along, out.data<int32_t>(), block.values.data(), targets.data());
  return out;
}

/// The positions along `axis` of the elements that have `ranks`.
Tensor positionsOf(const Tensor& x, int axis, const kernels::Ranks& ranks) {
  const Tensor rows = contiguous(moveDim(x.detached(), axis, -1));
  const Tensor out =
      Tensor::empty(x.rank() == 0 ? Dims() : rows.shape().with(x.rank() - 1, ranks.count), DType::Int32);
  const int length = lengthOf(x, axis);
  if (out.size() > 0 && length == 0)
    fail(Fault::Shape, "there is nothing to pick from in shape {}", x.shape());
  if (length == 1)
    fill(out, 0);
  else if (out.size() > 0)
    kernels::sortPositions(out.data<int32_t>(), rows.data(), rows.dtype(), x.size() / length, length, ranks);
  return moveDim(out, -1, axis);
}

Tensor firstInOrder(const Tensor& x, int axis, int count, bool isDescending) {
  return positionsOf(x, axis, {x.rank() == 0 ? 1 : count, nullptr, isDescending});
}

/// The lower middle, or NaN if there is one.
Tensor middleOf(const Tensor& x, int axis) {
  const int32_t middle = (x.shape()[axis] - 1) / 2;
  return gather(x, axis, positionsOf(x, axis, {1, &middle, false}));
}

}  // namespace

Tensor cumsum(const Tensor& x, int dim) {
  const int axis = normalizeDim(dim, x.rank());
  return record(scan(Reduction::Sum, x, axis)).wrt(x, [axis](Grad g) { return sumFromEnd(g, axis); });
}

Tensor cumprod(const Tensor& x, int dim) {
  if (isTrackedHalf(x)) return cast(cumprod(widen(x), dim), x.dtype());
  const int axis = normalizeDim(dim, x.rank());
  return record(scan(Reduction::Product, x, axis)).wrt(x, [x, axis](Grad g, const Tensor& y) -> Tensor {
    const Terms scope;
    if (x.size() <= 1) return g;
    if (!hasAny(term(eq, y, number(0)))) return over(term(sumFromEnd, times(g, y), axis), x);
    return times(term(productBefore, x, axis), term(carriedBack, g, x, axis));
  });
}

Tensor productBefore(const Tensor& x, int dim) {
  const Terms scope;
  return x.size() == 0 ? Term(x) : term(cumprod, shifted(x, dim, -1, 1), dim);
}

Tensor cummax(const Tensor& x, int dim) { return runningPick(Reduction::Max, x, dim); }
Tensor cummin(const Tensor& x, int dim) { return runningPick(Reduction::Min, x, dim); }

Tensor argmax(const Tensor& x, std::optional<int> dim, bool keepDim) {
  return overOneDim(x, dim, keepDim,
                    [](const Tensor& values, int axis) { return positionOfExtreme(values, axis, true); });
}

Tensor argmin(const Tensor& x, std::optional<int> dim, bool keepDim) {
  return overOneDim(x, dim, keepDim,
                    [](const Tensor& values, int axis) { return positionOfExtreme(values, axis, false); });
}

Tensor median(const Tensor& x, std::optional<int> dim, bool keepDim) {
  Tensor middle =
      overOneDim(x, dim, keepDim, [](const Tensor& values, int axis) { return middleOf(values, axis); });
  return dim ? middle : sharedAmongTies(std::move(middle), x, Dims::upTo(x.rank()));
}

Tensor quantile(const Tensor& x, const Tensor& q, std::optional<int> dim, bool keepDim, QuantileMode mode) {
  const Terms scope;
  requireRank(q, 0, 1, "q");
  const int axis = dim ? normalizeDim(*dim, x.rank()) : 0, count = q.size();
  const Term rows = dim && x.rank() > 0 ? Term(x).moved(axis, -1) : Term(x).reshaped({x.size()});
  const Term shares = Term(q).reshaped({count});
  if (term(all, term(eq, shares, term(clamp, shares, number(0), number(1))), {}, false)->item() == 0)
    fail(Fault::Argument, "q must be from 0 to 1");
  // As in PyTorch, ranks are rounded as the values are, while that can tell them apart.
  const int length = rows.size(-1);
  const DType dtype = widened(floating(x.dtype()));
  const Term exact = times(shares.as(length > 1 << 24 ? DType::Float64 : dtype), number(length - 1));
  const Term low = term(mode == QuantileMode::Nearest  ? round
                        : mode == QuantileMode::Higher ? ceil
                                                       : floor,
                        exact);
  const bool blends = mode == QuantileMode::Linear || mode == QuantileMode::Midpoint;
  const Term ranks = (blends ? joined(low, term(ceil, exact), 0) : low).as(DType::Int32);
  const Term positions =
      term(positionsOf, rows, rows->rank() - 1, {ranks->size(), ranks->data<int32_t>(), false});
  Term out = term(gather, rows, -1, positions).as(dtype);
  if (blends)
    out = term(lerp, out.head(-1, count), out.tail(-1, count),
               mode == QuantileMode::Linear ? (exact - low).as(dtype) : number(0.5));
  Dims shape = rows->shape().slice(0, rows->rank() - 1);
  if (keepDim) shape = dim && x.rank() > 0 ? x.shape().with(axis, 1) : Dims::filled(x.rank(), 1);
  return out.moved(-1, 0).reshaped(q.shape() + shape).as(floating(x.dtype()));
}

Tensor diff(const Tensor& x, int order, int dim) {
  const Terms scope;
  requireRank(x, 1, kMaxRank);
  if (order < 0) fail(Fault::Argument, "n must be 0 or more, not {}", order);
  Tensor out = order > 1 && isHalf(x.dtype()) ? Term(x).widened() : Term(x);
  for (int size = Term(x).size(dim); order > 0 && size > 0; --order) {
    const Terms step;
    out = term(x.dtype() == DType::Bool ? ne : sub, Term(out).tail(dim, 1), Term(out).head(dim, --size));
  }
  return Term(out).as(x.dtype());
}

Tensor argsort(const Tensor& x, int dim, bool isDescending) {
  const int axis = normalizeDim(dim, x.rank());
  return firstInOrder(x, axis, lengthOf(x, axis), isDescending);
}

Tensors sort(const Tensor& x, int dim, bool isDescending) {
  return topk(x, lengthOf(x, normalizeDim(dim, x.rank())), dim, isDescending);
}

Tensors topk(const Tensor& x, int count, int dim, bool isLargest) {
  const int axis = normalizeDim(dim, x.rank());
  if (count < 0 || count > lengthOf(x, axis)) {
    fail(Fault::Argument, "k is {}, but must be from 0 to the size of dim {} of shape {}", count, dim,
         x.shape());
  }
  const Terms scope;
  const Term indices = term(firstInOrder, x, axis, count, isLargest);
  // With the dim last, the indices are row-major already.
  return listOf(
      {term(gather, Term(x).moved(axis, -1), -1, indices.moved(axis, -1)).moved(-1, axis), indices});
}

}  // namespace smolder::ops
