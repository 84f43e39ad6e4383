#include "ops/sort/count.h"

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "kernels/sort/sort.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/index/index.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/sort/order.h"
#include "ops/spatial.h"
#include "ops/terms.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

Term picked(Term x, Term positions) { return term(indexSelect, x, 0, positions); }

/// The runs of equal values in a vector, once it is sorted.
struct Runs {
  /// For each element, the number of its run.
  Term inverse;
  Term counts, firsts;
};

Runs runsOf(Term x) {
  const int size = x->size();
  const Term order = term(argsort, x, 0, false);
  if (size == 0) return {order, order, order};
  const Term sorted = picked(x, order), edge = term(full, {1}, number(1), DType::Bool);
  const Term isBoundary =
      joined(joined(edge, term(ne, sorted.tail(0, 1), sorted.head(0, size - 1)), 0), edge, 0);
  const Term boundaries = term(nonzero, isBoundary).at(1, 0);
  const Term starts = boundaries.head(0, boundaries->size() - 1);
  const Term numbers = term(cumsum, isBoundary.head(0, size), 0).as(DType::Int32) - number(1);
  return {term(scatter, numbers, 0, order, numbers, Combine::Replace), boundaries.tail(0, 1) - starts,
          picked(order, starts)};
}

/// One number for each row of a matrix, in the rows' lexical order. Each round replaces the elements by their
/// ranks, and joins pairs of those.
Tensor rowKeys(Tensor rows) {
  while (rows.shape()[1] > 1) {
    const Terms round;
    const int count = rows.shape()[0], width = rows.shape()[1];
    const Runs runs = runsOf(Term(rows).reshaped({rows.size()}));
    Term ranks = runs.inverse.reshaped({count, width}).as(DType::Int64);
    if (width % 2 == 1) ranks = joined(ranks, ranks.head(1, 1), 1);
    const Term pairs = ranks.reshaped({count, ceilDiv(width, 2), 2});
    rows = times(pairs.at(2, 0), number(runs.counts->size())) + pairs.at(2, 1);
  }
  return rows.shape()[1] == 1 ? flatten(rows) : zeros({rows.shape()[0]}, DType::Int32);
}

/// The least and the largest element, or for none, the two numbers given.
void findRange(const Tensor& x, double& low, double& high) {
  if (x.size() == 0) return;
  low = term(min, x, {}, false)->item();
  high = term(max, x, {}, false)->item();
}

/// For each of `size` bins, the int32 number of `bins` that name it, or the float64 sum of their weights.
Term tally(Term bins, const Tensor& weights, int size) {
  if (weights && weights.shape() != bins->shape())
    fail(Fault::Shape, "the weights must have the tensor's shape {}, but have {}", bins->shape(),
         weights.shape());
  const Dims flat = {bins->size()};
  return term(indexAdd, term(zeros, {size}, weights ? DType::Float64 : DType::Int32), 0, bins.reshaped(flat),
              weights ? Term(weights).reshaped(flat) : number(1));
}

}  // namespace

Tensors unique(const Tensor& x, std::optional<int> dim) {
  const Terms scope;
  if (dim) requireRank(x, 1, kMaxRank);
  const Term plain = Term(x).detached();
  const Term slices = dim ? plain.moved(*dim, 0) : plain.reshaped({x.size()});
  const int count = slices.size(0);
  const Runs runs =
      runsOf(term<Tensor>(rowKeys, slices.reshaped({count, count == 0 ? 1 : x.size() / count})));
  Tensors results = listOf({picked(slices, runs.firsts).moved(0, dim.value_or(0)),
                            dim ? runs.inverse : runs.inverse.reshaped(x.shape()), runs.counts, runs.firsts});
  results[0] = record(results[0]).refusing(x, "unique has no gradient; detach() the tensor first");
  return results;
}

Tensor bincount(const Tensor& x, const Tensor& weights, int minLength) {
  const Terms scope;
  requireRank(x, 1, 1);
  requireInteger(x, "the tensor");
  double low = 0, high = -1;
  findRange(x, low, high);
  if (low < 0 || minLength < 0)
    fail(Fault::Argument, "the values and minLength must be 0 or more, but got {}",
         std::min<double>(low, minLength));
  const Term counts =
      tally(x, weights, std::max(checkedSize(static_cast<int64_t>(std::min(high, 0x1p62)) + 1), minLength));
  return weights && isFloat(weights.dtype()) ? counts.as(weights.dtype()) : counts;
}

Tensors histogram(const Tensor& x, const Tensor& givenEdges, int bins, std::span<const double> range,
                  const Tensor& weights, bool isDensity) {
  const Terms scope;
  const DType dtype = floating(resultType(x, givenEdges));
  const Term values = Term(x).detached().as(exactFloat(resultType(x, givenEdges)));
  if (givenEdges) requireRank(givenEdges, 1, 1, "the edges");
  if (givenEdges) bins = givenEdges.size() - 1;
  double low = range.empty() ? 0 : range[0], high = range.empty() ? 1 : range[1];
  if (range.empty() && !givenEdges) findRange(values, low, high);
  if (bins < 1 || !(low <= high) || std::isinf(high - low))
    fail(Fault::Argument, "needs a bin or more over a finite range, but got {} from {} to {}", bins, low,
         high);
  const double margin = low == high ? 0.5 : 0;
  const int count = checkedSize(bins + int64_t{1});
  const Term edges = givenEdges ? Term(givenEdges).detached().as(values->dtype())
                                : term(linspace, low - margin, high + margin, count, values->dtype());
  const Term starts = edges.head(0, bins), widths = edges.tail(0, 1) - starts;
  if (!(term(min, widths, {}, false)->item() >= 0)) fail(Fault::Argument, "the edges must not fall");

  // The last bin holds its upper edge too. An extra first bin takes what lies outside, and NaN.
  const Term places = times(term(searchSorted, starts, values, true), term(le, values, edges.at(0, bins)));
  Term counts = tally(places, weights, count).tail(0, 1).as(DType::Float64);
  if (isDensity) counts = over(over(counts, counts.summed(0)), widths);
  // A half float would round counts from 257 on.
  return listOf({counts.as(widened(dtype)), edges.as(widened(dtype))});
}

Tensor countNonzero(const Tensor& x, const std::optional<Dims>& dims, bool keepDim) {
  const Terms scope;
  return term(sum, Term(x).as(DType::Bool), dims, keepDim).as(DType::Int32);
}

Tensor searchSorted(const Tensor& sorted, const Tensor& values, bool isRight) {
  const Terms scope;
  requireRank(sorted, 1, kMaxRank);
  const int last = sorted.rank() - 1;
  const Dims batch = sorted.shape().slice(0, last);
  if (last > 0 && (values.rank() != sorted.rank() || values.shape().slice(0, last) != batch))
    fail(Fault::Shape, "values of shape {} must match shape {} in all but the last dim", values.shape(),
         sorted.shape());
  const DType common = resultType(sorted, values);
  // A number is compared by its true value, unless the tensor holds floats that it may be meant to equal.
  const DType dtype =
      values.isWeak() && !isFloat(sorted.dtype()) && (isFloat(common) || !fitsIn(values, common))
          ? DType::Float64
          : widened(common);
  const Term out = unwritten(values.shape(), DType::Int32);
  const int rows = elementCount(batch);
  if (values.size() > 0) {
    kernels::searchSorted(out->data<int32_t>(), term(contiguous, Term(sorted).as(dtype))->data(),
                          term(contiguous, Term(values).as(dtype))->data(), dtype, rows,
                          sorted.shape().back(), values.size() / rows, isRight);
  }
  return out;
}

}  // namespace smolder::ops
