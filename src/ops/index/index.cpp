// Each op here comes down to `take` or `put` on the middle dim of [outer, length, inner]. Each of those
// two is the other's gradient.
#include "ops/index/index.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/create.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/sort/count.h"
#include "ops/terms.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// With more slices than this to each one that is picked, a view is read in place rather than copied whole.
constexpr int kFewestSlicesPerPick = 8;

/// [the dims before `first`, those up to `last`, the rest].
Dims inThree(const Dims& shape, int first, int last) {
  return {elementCount(shape.slice(0, first)), elementCount(shape.slice(first, last)),
          elementCount(shape.slice(last, shape.size()))};
}

Tensor take(const Tensor& x, const Tensor& positions);
Tensor put(const Tensor& x, const Tensor& positions, const Tensor& values, Combine combine);

Tensor putIntoZeros(const Dims& shape, const Tensor& positions, const Tensor& values, Combine combine) {
  return put(expand(zeros({}, values.dtype()), shape), positions, values, combine);
}

Tensor take(const Tensor& x, const Tensor& positions) {
  const kernels::Along along{x.shape()[0], positions.size(), x.shape()[2]};
  Tensor out = Tensor::empty({along.outer, along.length, along.inner}, x.dtype());
  kernels::take(out.data(), along, x.strided(), positions.data<int32_t>());
  return record(std::move(out)).wrt(x, [shape = x.shape(), positions](Grad g) {
    return putIntoZeros(shape, positions, g, Combine::Add);
  });
}

/// The elements at `offsets` from the first of a view, with no gradient.
Tensor takeAtOffsets(const Tensor& x, const Tensor& offsets) {
  return take(x.view({{1, 1, 1}, {0, 1, 0}, x.layout().offset}), offsets);
}

Tensor recordPicks(Tensor out, const Tensor& x, const Tensor& positions, const Tensor& values) {
  const auto shareAmongTies = [x, positions, values](const autodiff::Step& step, Tensor* gradients) {
    const Terms scope;
    const Term stays = term(eq, x, step.output).as(widened(x.dtype()));
    const Term wins = term(eq, values, term(take, step.output, positions)).as(stays->dtype());
    const Term ties = term(put, stays, positions, wins, Combine::Add);
    const Term share = over(step.cotangent, term(maximum, ties, number(1)));
    gradients[0] = times(share, stays);
    gradients[1] = times(term(take, share, positions), wins);
  };
  return record(std::move(out)).wrtAll({x, values}, shareAmongTies).keepingOutput();
}

/// `values` has the dtype of `x`.
Tensor put(const Tensor& x, const Tensor& positions, const Tensor& values, Combine combine) {
  const DType dtype = combine == Combine::Replace ? x.dtype() : widened(x.dtype());
  const kernels::Along along{x.shape()[0], x.shape()[1], x.shape()[2]};
  Tensor out = Tensor::empty(x.shape(), dtype);
  fill(out, x);
  kernels::put(out.data(), along, dtype, contiguous(cast(values, dtype)).data(), positions.data<int32_t>(),
               positions.size(), combine);
  out = cast(out, x.dtype());
  if (combine == Combine::Add)
    return record(std::move(out)).wrt(x).wrt(values, [positions](Grad g) { return take(g, positions); });
  if (combine != Combine::Replace) return recordPicks(std::move(out), x, positions, values);
  return record(std::move(out))
      .wrt(x, [positions, shape = values.shape()](
                  Grad g) { return put(g, positions, zeros(shape, g.dtype()), Combine::Replace); })
      .wrt(values, [positions](Grad g) -> Tensor {
        const Terms scope;
        const Term order = term(iota, positions.size()).reshaped({1, positions.size(), 1});
        const Term lastWriter = term(putIntoZeros, {1, g.shape()[1], 1}, positions, order, Combine::Replace);
        return either(term(eq, term(take, lastWriter, positions), order), term(take, g, positions),
                      number(0));
      });
}

/// `put`, over the elements of a row-major `x`. Nothing can fail once the writing has begun.
void putInPlace(const Tensor& x, const Tensor& positions, const Tensor& values, Combine combine) {
  if (combine != Combine::Replace && widened(x.dtype()) != x.dtype()) {
    // The kernel combines only in a compute dtype, so just the slices that change are taken through that.
    const Tensors distinct = unique(flatten(positions), {});
    const Tensor changed = put(take(x, distinct[0]), distinct[1], values, combine);
    return putInPlace(x, distinct[0], changed, Combine::Replace);
  }
  kernels::put(x.data(), {x.shape()[0], x.shape()[1], x.shape()[2]}, x.dtype(), contiguous(values).data(),
               positions.data<int32_t>(), positions.size(), combine);
}

/// Writes `values` of shape `wanted`, or a number, at `positions` of the dims from `first` up to `last`.
Tensor write(const Tensor& x, int first, int last, const Tensor& positions, const Tensor& values,
             const Dims& wanted, Combine combine, Update update = Update::Copy) {
  if (!values.isWeak() && values.shape() != wanted) {
    fail(Fault::Shape, "the values must have shape {} to fit the indices, not {}", wanted, values.shape());
  }
  if (isFloat(values.dtype()) && !values.isWeak() && !isFloat(x.dtype())) {
    fail(Fault::DType, "{} values cannot be written to a tensor of {}; cast one of them first",
         values.dtype(), x.dtype());
  }
  const Dims three = inThree(x.shape(), first, last);
  const Tensor slices = reshape(expand(cast(values, x.dtype()), wanted), three.with(1, positions.size()));
  Tensor out = overwritable(x, values, update);
  if (!out) return reshape(put(reshape(x, three), positions, slices, combine), x.shape());
  putInPlace(reshape(out, three), positions, slices, combine);
  return out;
}

/// Where the elements that `indices` picks along `axis` lie, under `strides`.
Tensor offsetsAlong(const Tensor& x, const Dims& strides, int axis, const Tensor& indices) {
  bool fits = indices.rank() == x.rank();
  for (int dim = 0; fits && dim < x.rank(); ++dim)
    fits = dim == axis || indices.shape()[dim] <= x.shape()[dim];
  if (!fits) {
    fail(Fault::Shape,
         "indices of shape {} must have the rank of shape {}, and be no larger in any dim but {}",
         indices.shape(), x.shape(), axis);
  }
  Tensor offsets = checkedPositions(indices, x.rank() == 0 ? 1 : x.shape()[axis]);
  if (x.rank() > 0)
    kernels::positionsToOffsets(offsets.data<int32_t>(), offsets.data<int32_t>(), indices.shape(), strides,
                                axis);
  return offsets;
}

/// The row-major position, among the leading dims of `x`, that each row of `indices` names.
Tensor leadingPositions(const Tensor& x, const Tensor& indices) {
  requireRank(indices, 1, kMaxRank, "the indices");
  requireInteger(indices, "the indices");
  const int depth = indices.shape().back();
  if (depth > x.rank())
    fail(Fault::Shape, "the last dim of indices {} must be at most the rank of shape {}", indices.shape(),
         x.shape());
  Tensor positions = zeros(indices.shape().slice(0, indices.rank() - 1), DType::Int32);
  for (int dim = 0; dim < depth; ++dim) {
    positions =
        add(mul(positions, x.shape()[dim]), checkedPositions(select(indices, -1, dim), x.shape()[dim]));
  }
  return positions;
}

/// Keeps the elements whose column less their row is at least `diagonal`, or at most.
Tensor triangle(const Tensor& x, int diagonal, bool isUpper) {
  requireRank(x, 2, kMaxRank);
  if (x.size() == 0) return x;
  const int rows = x.shape()[x.rank() - 2];
  const int cols = x.shape().back();
  const Tensor differences = arange(1 - rows, cols, 1, DType::Int32);
  const Tensor keeps = isUpper ? ge(differences, diagonal) : le(differences, diagonal);
  return where(keeps.view({{rows, cols}, {-1, 1}, rows - 1}), x, zeros({}, x.dtype()));
}

}  // namespace

Tensor checkedPositions(const Tensor& indices, int size) {
  requireInteger(indices, "the indices");
  const Tensor wide = contiguous(cast(indices, widened(indices.dtype())));
  Tensor positions = Tensor::empty(indices.shape(), DType::Int32);
  const int bad =
      kernels::normalizeIndices(positions.data<int32_t>(), wide.data(), wide.dtype(), wide.size(), size);
  if (bad < 0) return positions;
  fail(Fault::Index, "index {} is out of range for a dim of size {}", select(flatten(wide), 0, bad).item(),
       size);
}

Tensor takeSlices(const Tensor& x, int first, int last, const Tensor& positions) {
  const Terms scope;
  const Dims three = inThree(x.shape(), first, last);
  const Dims shape = x.shape().slice(0, first) + positions.shape() + x.shape().slice(last, x.rank());
  if (positions.size() >= three[1] / kFewestSlicesPerPick || isTracked(x) || x.layout().reshaped(three))
    return term(take, Term(x).reshaped(three), positions).reshaped(shape);
  Term offsets = number(0), rest = positions;
  for (int dim = x.rank() - 1; dim >= 0; --dim) {
    const Term size = number(x.shape()[dim]);
    const bool isIndexed = dim >= first && dim < last;
    const Term coordinates = isIndexed ? term(remainder, rest, size) : term(iota, x.shape()[dim]);
    if (isIndexed) rest = term(divFloor, rest, size);
    const int dimsAfter = dim >= last ? x.rank() - 1 - dim
                          : isIndexed ? x.rank() - last
                                      : shape.size() - 1 - dim;
    offsets = offsets + times(coordinates, number(x.strides()[dim]))
                            .reshaped(coordinates->shape() + Dims::filled(dimsAfter, 1));
  }
  return term(takeAtOffsets, x, term(contiguous, offsets)).reshaped(shape);
}

Tensor indexSelect(const Tensor& x, int dim, const Tensor& indices) {
  const int axis = normalizeDim(dim, x.rank());
  requireRank(indices, 0, 1, "the indices");
  if (x.rank() == 0) return reshape(indexSelect(flatten(x), 0, indices), {});
  const Tensor positions = checkedPositions(indices, x.shape()[axis]);
  if (isQuantized(x.dtype())) {
    if (isTracked(x)) return indexSelect(dequantize(x), axis, positions);
    return dequantizeRows(x, axis, positions.data<int32_t>(), positions.size());
  }
  return takeSlices(x, axis, axis + 1, flatten(positions));
}

Tensor indexAddAs(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Update update) {
  const int axis = normalizeDim(dim, x.rank());
  requireRank(indices, 0, 1, "the indices");
  if (x.rank() == 0)
    return write(x, 0, 0, checkedPositions(reshape(indices, {}), 1), values, {}, Combine::Add, update);
  return write(x, axis, axis + 1, checkedPositions(indices, x.shape()[axis]), values,
               x.shape().with(axis, indices.size()), Combine::Add, update);
}

Tensor embedding(const Tensor& indices, const Tensor& weight) {
  requireRank(weight, 2, 2, "the weight");
  return reshape(indexSelect(weight, 0, flatten(indices)), indices.shape() + Dims{weight.shape()[1]});
}

Tensor gather(const Tensor& x, int dim, const Tensor& indices) {
  const int axis = normalizeDim(dim, x.rank());
  // Without a gradient to follow, a view is read in place, as offsets from its first element.
  const Tensor source = isTracked(x) ? contiguous(x) : x;
  const Tensor offsets = offsetsAlong(x, source.strides(), axis, indices);
  return isTracked(x) ? takeSlices(source, 0, x.rank(), offsets)
                      : reshape(takeAtOffsets(x, offsets), indices.shape());
}

Tensor scatterAs(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Combine combine,
                 Update update) {
  const Tensor offsets = offsetsAlong(x, rowMajorStrides(x.shape()), normalizeDim(dim, x.rank()), indices);
  Tensor used = values;
  for (int axis = 0; values.rank() == indices.rank() && axis < values.rank(); ++axis) {
    if (values.shape()[axis] > indices.shape()[axis]) used = narrow(used, axis, 0, indices.shape()[axis]);
  }
  return write(x, 0, x.rank(), offsets, used, indices.shape(), combine, update);
}

Tensor gatherNd(const Tensor& x, const Tensor& indices) {
  const Tensor positions = leadingPositions(x, indices);
  return takeSlices(x, 0, indices.shape().back(), contiguous(positions));
}

Tensor scatterNdAs(const Tensor& x, const Tensor& indices, const Tensor& values, Combine combine,
                   Update update) {
  const Tensor positions = leadingPositions(x, indices);
  const int depth = indices.shape().back();
  return write(x, 0, depth, positions, values, positions.shape() + x.shape().slice(depth, x.rank()), combine,
               update);
}

Tensor oneHot(const Tensor& indices, int classes) {
  if (classes < 1) fail(Fault::Argument, "the number of classes must be 1 or more, not {}", classes);
  const Tensor background = expand(zeros({}, DType::Float32), indices.shape() + Dims{classes});
  return scatter(background, -1, unsqueeze(indices, -1), 1.0, Combine::Replace);
}

Tensor nonzero(const Tensor& x) {
  const Tensor mask = contiguous(cast(x, DType::Bool));
  const int count = static_cast<int>(sum(mask, {}, false).item());
  Tensor out = Tensor::empty({count, x.rank()}, DType::Int32);
  kernels::coordinatesOfTrue(out.data<int32_t>(), mask.data<uint8_t>(), x.shape(), count);
  return out;
}

Tensor maskedSelect(const Tensor& x, const Tensor& mask) {
  requireBool(mask, "the mask");
  const Dims shape = broadcastShapes(x.shape(), mask.shape());
  return flatten(
      take(reshape(expand(x, shape), {1, elementCount(shape), 1}), nonzero(flatten(expand(mask, shape)))));
}

Tensor triu(const Tensor& x, int diagonal) { return triangle(x, diagonal, true); }
Tensor tril(const Tensor& x, int diagonal) { return triangle(x, diagonal, false); }

Tensor indexAdd(const Tensor& x, int dim, const Tensor& indices, const Tensor& values) {
  return indexAddAs(x, dim, indices, values, Update::Copy);
}

Tensor scatter(const Tensor& x, int dim, const Tensor& indices, const Tensor& values, Combine combine) {
  return scatterAs(x, dim, indices, values, combine, Update::Copy);
}

Tensor scatterNd(const Tensor& x, const Tensor& indices, const Tensor& values, Combine combine) {
  return scatterNdAs(x, indices, values, combine, Update::Copy);
}

}  // namespace smolder::ops
