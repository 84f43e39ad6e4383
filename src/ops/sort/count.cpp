#include "ops/sort/count.h"

#include "autodiff/record.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/index/index.h"
#include "ops/shape/layout.h"
#include "ops/sort/order.h"
#include "ops/terms.h"
#include "tensor/checks.h"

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

}  // namespace smolder::ops
