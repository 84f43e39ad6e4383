#include "ops/shape/slice.h"

#include <algorithm>
#include <cmath>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/create.h"
#include "ops/shape/layout.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// The view that `cut` makes of a layout, with its gradient.
Tensor part(const Tensor& x, FunctionRef<Layout(const Layout&)> cut) {
  Tensor view = viewOf(x, cut(x.layout()));
  if (!isTracked(x)) return view;
  return record(std::move(view)).partOf(x, cut(Layout::rowMajor(x.shape())));
}

int checkedPosition(double index, int size, int dim) {
  if (index < -size || index >= size)
    fail(Fault::Index, "index {} is out of range for dim {} of size {}", index, dim, size);
  return static_cast<int>(index < 0 ? index + size : index);
}

Layout applyRanges(Layout layout, Ranges ranges) {
  const int count = static_cast<int>(ranges.size() / 3);
  if (count > layout.shape.size()) {
    fail(Fault::Index, "{} ranges are too many for shape {}; give at most one per dim", count, layout.shape);
  }
  for (int dim = count - 1; dim >= 0; --dim) {
    const double* range = &ranges[3 * dim];
    const int size = layout.shape[dim];
    const double step = range[2];
    if (step == 0) {
      layout = layout.selected(dim, checkedPosition(range[0], size, dim));
      continue;
    }
    const double lowest = step > 0 ? 0 : -1;
    const double highest = lowest + size;
    const auto bound = [&](double end, double open) {
      return std::isnan(end) ? open : std::clamp(end < 0 ? end + size : end, lowest, highest);
    };
    const double start = bound(range[0], step > 0 ? lowest : highest);
    const double end = bound(range[1], step > 0 ? highest : lowest);
    const int length = static_cast<int>(std::max(0.0, std::ceil((end - start) / step)));
    layout = layout.sliced(dim, static_cast<int>(start), length, length > 1 ? static_cast<int>(step) : 1);
  }
  return layout;
}

int dimToCut(const Tensor& x, int dim) {
  requireRank(x, 1, kMaxRank);
  return normalizeDim(dim, x.rank());
}

Layout windows(const Layout& layout, int dim, int size, int step) {
  Layout result = layout.sliced(dim, 0, (layout.shape[dim] - size) / step + 1, step);
  result.shape.push(size);
  result.strides.push(layout.strides[dim]);
  return result;
}

}  // namespace

Tensor slice(const Tensor& x, Ranges ranges) {
  return part(x, [&](const Layout& layout) { return applyRanges(layout, ranges); });
}

Tensor overwritable(const Tensor& x, const Tensor& values, Update update) {
  if (update == Update::Copy || !x.layout().isRowMajor() || isTracked(x) || isTracked(values)) return {};
  x.storage().derived = {};
  return x.detached();
}

Tensor sliceAssignAs(const Tensor& x, const Tensor& values, Ranges ranges, Update update) {
  Tensor out = overwritable(x, values, update);
  if (!out) return assignRegion(x, applyRanges(Layout::rowMajor(x.shape()), ranges), values);
  const Tensor target = slice(out, ranges);
  requireBroadcastsTo(values, target.shape(), "the value");
  fill(target, values);
  return out;
}

Tensor narrow(const Tensor& x, int dim, int start, int length) {
  const int axis = dimToCut(x, dim);
  const int size = x.shape()[axis];
  const int first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || length > size - first) {
    fail(Fault::Index, "{} positions from {} do not fit in dim {} of size {}", length, start, dim, size);
  }
  return part(x, [&](const Layout& layout) { return layout.sliced(axis, first, length); });
}

Tensor select(const Tensor& x, int dim, int position) {
  const int axis = dimToCut(x, dim);
  const int at = checkedPosition(position, x.shape()[axis], dim);
  return part(x, [&](const Layout& layout) { return layout.selected(axis, at); });
}

Tensor diagonal(const Tensor& x, int offset, int dim1, int dim2) {
  requireRank(x, 2, kMaxRank);
  const Dims dims = normalizeDims({dim1, dim2}, x.rank());
  const int64_t row = std::max<int64_t>(0, -int64_t{offset});
  const int64_t col = std::max(0, offset);
  const int length =
      static_cast<int>(std::max<int64_t>(0, std::min(x.shape()[dims[0]] - row, x.shape()[dims[1]] - col)));
  return part(x, [&](const Layout& layout) {
    const Layout square =
        layout.sliced(dims[0], static_cast<int>(row), length).sliced(dims[1], static_cast<int>(col), length);
    Layout result = square.selected(std::max(dims[0], dims[1]), 0).selected(std::min(dims[0], dims[1]), 0);
    result.shape.push(length);
    result.strides.push(square.strides[dims[0]] + square.strides[dims[1]]);
    return result;
  });
}

Tensor unfold(const Tensor& x, int dim, int size, int step) {
  const int axis = normalizeDim(dim, x.rank());
  if (x.rank() == 0) return select(unfold(unsqueeze(x, 0), 0, size, step), 0, 0);
  if (step < 1 || size < 0)
    fail(Fault::Argument, "size {} must be 0 or more, and step {} 1 or more", size, step);
  if (size > x.shape()[axis])
    fail(Fault::Shape, "a window of {} does not fit in dim {} of shape {}", size, dim, x.shape());
  return record(viewOf(x, windows(x.layout(), axis, size, step)))
      .wrt(x, [shape = x.shape(), axis, step](Grad g) { return fold(g, shape, axis, step); });
}

// In as many rounds as there are windows over one element.
Tensor fold(const Tensor& pieces, const Dims& shape, int dim, int step) {
  const Layout all = windows(Layout::rowMajor(shape), dim, pieces.shape().back(), step);
  const int count = all.shape[dim];
  const int rounds = std::clamp(ceilDiv(pieces.shape().back(), step), 1, count);
  Tensor total;
  for (int round = 0; round < rounds; ++round) {
    const auto apart = [&](const Layout& layout) {
      return layout.sliced(dim, round, ceilDiv(count - round, rounds), rounds);
    };
    const Tensor placed = embedRegion(shape, apart(all), part(pieces, apart));
    total = total ? add(total, placed) : placed;
  }
  return total;
}

Tensors splitEvenly(const Tensor& x, int size, int dim) {
  const int total = x.shape()[dimToCut(x, dim)];
  if (size < (total > 0 ? 1 : 0))
    fail(Fault::Argument, "the size of a piece must be 1 or more, not {}", size);
  Tensors pieces(total > 0 ? ceilDiv(total, size) : 1);
  int start = 0;
  for (Tensor& piece : pieces) {
    piece = narrow(x, dim, start, std::min(size, total - start));
    start += std::min(size, total - start);
  }
  return pieces;
}

Tensors split(const Tensor& x, std::span<const double> sizes, int dim) {
  const int total = x.shape()[dimToCut(x, dim)];
  double sum = 0;
  for (const double size : sizes) {
    if (size < 0) fail(Fault::Argument, "the size of a piece must be 0 or more, not {}", size);
    sum += size;
  }
  if (sum != total)
    fail(Fault::Shape, "the sizes add up to {}, but must add up to {}, the size of dim {}", sum, total, dim);
  Tensors pieces(sizes.size());
  int start = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    pieces[i] = narrow(x, dim, start, static_cast<int>(sizes[i]));
    start += static_cast<int>(sizes[i]);
  }
  return pieces;
}

Tensors chunk(const Tensor& x, int count, int dim) {
  const int total = x.shape()[dimToCut(x, dim)];
  if (count < 1) fail(Fault::Argument, "count must be 1 or more, not {}", count);
  if (total > 0) return splitEvenly(x, ceilDiv(total, count), dim);
  Tensors pieces(count);
  for (Tensor& piece : pieces) piece = x;
  return pieces;
}

Tensors unbind(const Tensor& x, int dim) {
  Tensors pieces(x.shape()[dimToCut(x, dim)]);
  int position = 0;
  for (Tensor& piece : pieces) piece = select(x, dim, position++);
  return pieces;
}

Tensor assignRegion(const Tensor& x, const Layout& region, const Tensor& values) {
  requireBroadcastsTo(values, region.shape, "the value");
  Tensor out = Tensor::empty(x.shape(), x.dtype());
  fill(out, x);
  fill(out.view(region), values);
  return record(std::move(out))
      .wrt(x, [region](Grad g) { return assignRegion(g, region, 0.0); })
      .wrt(values, [region](Grad g) { return viewRegion(g, region); });
}

Tensor viewRegion(const Tensor& x, const Layout& region) {
  const Tensor dense = contiguous(x);
  return record(dense.view({region.shape, region.strides, dense.layout().offset + region.offset}))
      .partOf(x, region);
}

Tensor embedRegion(const Dims& shape, const Layout& region, const Tensor& values) {
  return assignRegion(expand(zeros({}, values.dtype()), shape), region, values);
}

Tensor sliceAssign(const Tensor& x, const Tensor& values, Ranges ranges) {
  return sliceAssignAs(x, values, ranges, Update::Copy);
}

}  // namespace smolder::ops
