#include "ops/index/advanced.h"

#include "ops/elementwise/cast.h"
#include "ops/index/index.h"
#include "ops/shape/layout.h"
#include "ops/terms.h"

namespace smolder::ops {

Tensor index(const Tensor& x, Ranges ranges, const Tensors& indices, const Dims& dims) {
  const Terms scope;
  const Term sliced = term(slice, x, ranges);
  const Dims& shape = sliced->shape();
  // The indexed dims are merged into one, of which `positions` are row-major.
  Dims indexed;
  Term positions = number(0);
  bool areAdjacent = true;
  for (int i = 0; i < dims.size(); ++i) {
    const Term entry = indices[i];
    const bool isMask = entry->dtype() == DType::Bool;
    const int first = dims[i], end = first + (isMask ? entry->rank() : 1);
    const Dims sizes = shape.slice(first, end);
    if (isMask && entry->shape() != sizes)
      fail(Fault::Index, "a mask of shape {} must match shape {} from dim {} on", entry->shape(), shape,
           first);
    const int size = elementCount(sizes);
    const Term picks = isMask
                           ? term(nonzero, entry.reshaped({size})).at(1, 0)
                           : term(checkedPositions, entry->isWeak() ? entry.as(DType::Int64) : entry, size);
    positions = i == 0 ? picks : times(positions, number(size)) + picks;
    areAdjacent = areAdjacent && first == dims[0] + indexed.size();
    for (int dim = first; dim < end; ++dim) indexed.push(dim);
  }
  // Indices that stand side by side leave their dims in that place. Otherwise those go first.
  const int place = areAdjacent ? dims[0] : 0, end = place + indexed.size();
  const Term moved = term(moveDims, sliced, indexed, Dims::upTo(end).slice(place, end));
  return term(takeSlices, moved, place, end, term(contiguous, positions));
}

}  // namespace smolder::ops
