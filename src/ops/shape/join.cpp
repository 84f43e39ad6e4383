#include "ops/shape/join.h"

#include <algorithm>

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "primitives/map.h"
#include "tensor/checks.h"
#include "tensor/deferred.h"

namespace smolder::ops {
namespace {

void requireSome(const Tensors& parts) {
  if (parts.empty()) fail(Fault::Argument, "the array of tensors is empty; it needs at least one");
}

/// PyTorch lets a tensor of shape [0] join any others.
bool isPlaceholder(const Tensor& part) { return part.rank() == 1 && part.size() == 0; }

/// Repeats each block of the dims from `split` on, and so makes `dim` `count` times as long.
Tensor repeatBlocks(const Tensor& x, int dim, int split, int count) {
  if (count < 0) fail(Fault::Argument, "a count must be 0 or more, not {}", count);
  if (count == 1) return x;
  const Dims shape = x.shape().with(dim, checkedSize(int64_t{x.shape()[dim]} * count));
  elementCount(shape);
  const Tensor blocks = reshape(
      x, {elementCount(x.shape().slice(0, split)), 1, elementCount(x.shape().slice(split, x.rank()))});
  return reshape(contiguous(expand(blocks, {-1, count, -1})), shape);
}

Tensor rollDim(const Tensor& x, int shift, int dim) {
  const int size = x.shape()[dim];
  const int moved = size == 0 ? 0 : static_cast<int>((int64_t{shift} % size + size) % size);
  return moved == 0 ? x : cat({narrow(x, dim, size - moved, moved), narrow(x, dim, 0, size - moved)}, dim);
}

Tensor crop(const Tensor& x, int dim, int before, int after) {
  const int64_t length = int64_t{x.shape()[dim]} + std::min(before, 0) + std::min(after, 0);
  if (length < 0)
    fail(Fault::Shape, "cannot crop {} and {} from dim {} of shape {}", before, after, dim, x.shape());
  return narrow(x, dim, -std::min(before, 0), static_cast<int>(length));
}

Tensor extendEdges(const Tensor& x, int dim, int before, int after, PadMode mode) {
  if (before <= 0 && after <= 0) return x;
  const int size = x.shape()[dim];
  const int most = mode == PadMode::Reflect                 ? size - 1
                   : mode == PadMode::Circular || size == 0 ? size
                                                            : INT32_MAX;
  if (std::max(before, after) > most) {
    fail(Fault::Shape, "this mode pads dim {} of shape {} by at most {}, not by {} and {}", dim, x.shape(),
         most, before, after);
  }
  const auto edge = [&](int amount, bool isFront) {
    const int length = std::max(amount, 0);
    if (mode == PadMode::Circular) return narrow(x, dim, isFront ? size - length : 0, length);
    if (mode == PadMode::Reflect)
      return flip(narrow(x, dim, isFront ? 1 : size - 1 - length, length), Dims{dim});
    return expand(narrow(x, dim, isFront ? 0 : size - 1, 1), x.shape().with(dim, length));
  };
  return cat({edge(before, true), x, edge(after, false)}, dim);
}

/// A smaller result is copied in less time than a call takes.
constexpr int kLeastElementsForRoom = 1024;
/// One small addition is as likely a bias column as the start of a growing list.
constexpr int kAppendsBeforeRoom = 2;

/// How long `x` can grow along `dim` where it lies: 0 unless it is all that `catWithRoom` has written there.
int capacityOf(const Tensor& x, int dim) {
  const Storage::Joined& joined = x.storage().joined;
  const bool isAll = joined.dim == dim && joined.size == x.size() && joined.length == x.shape()[dim];
  if (!isAll || x.size() == 0 || x.layout().offset != 0) return 0;
  const uint32_t sliceBytes = static_cast<uint32_t>(x.size() / joined.length) * itemSize(x.dtype());
  Layout whole = x.layout();
  whole.shape[dim] = static_cast<int>(x.storage().bytes() / sliceBytes);
  const bool fillsAll = x.storage().bytes() % sliceBytes == 0 && whole.shape[dim] >= joined.length;
  return fillsAll && whole.permuted(whole.memoryOrder()).isRowMajor() ? whole.shape[dim] : 0;
}

/// An unwritten tensor, with half its length to spare along `dim` if the heap has room for that.
Tensor emptyWithRoom(const Dims& shape, DType dtype, const Dims& order, int dim) {
  const int64_t sliceBytes = int64_t{elementCount(shape) / shape[dim]} * itemSize(dtype);
  const int64_t spare = std::min<int64_t>(shape[dim] / 2, Deferral::budgetBytes / sliceBytes);
  try {
    const Tensor whole = Tensor::empty(shape.with(dim, checkedSize(shape[dim] + spare)), dtype, order);
    return whole.view(whole.layout().sliced(dim, 0, shape[dim]));
  } catch (const Error&) {
    return Tensor::empty(shape, dtype, order);
  }
}

Tensor join(const Tensors& parts, int dim, bool mayGrow) {
  requireSome(parts);
  const Tensor* model = parts.data();
  DType dtype = model->dtype();
  for (const Tensor& part : parts) {
    requireRank(part, 1, kMaxRank, "each tensor");
    dtype = promote(dtype, part.dtype());
    if (part.size() > model->size() || isPlaceholder(*model)) model = &part;
  }
  const int axis = normalizeDim(dim, model->rank());
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (isPlaceholder(part)) continue;
    if (part.rank() != model->rank() || part.shape().with(axis, 0) != model->shape().with(axis, 0)) {
      fail(Fault::Shape, "shapes {} and {} must match in every dim but {}", model->shape(), part.shape(),
           dim);
    }
    total += part.shape()[axis];
  }
  const Dims shape = model->shape().with(axis, checkedSize(total));
  const Tensor& first = parts[0];
  const int capacity =
      mayGrow && !isPlaceholder(first) && first.dtype() == dtype ? capacityOf(first, axis) : 0;
  const bool isAppend = capacity > 0 && 2 * total <= int64_t{3} * first.shape()[axis];
  const int appends = isAppend ? std::min(first.storage().joined.appends + 1, kAppendsBeforeRoom) : 0;
  const bool isInPlace = capacity > 0 && total <= capacity;
  Tensor out;
  if (isInPlace) {
    out = first.view({shape, first.strides()});
  } else if (appends == kAppendsBeforeRoom && first.size() >= kLeastElementsForRoom) {
    out = emptyWithRoom(shape, dtype, model->layout().memoryOrder(), axis);
  } else {
    out = Tensor::empty(shape, dtype, model->layout().memoryOrder());
  }
  autodiff::Recording recording(out);
  int start = 0;
  for (const Tensor& part : parts) {
    if (isPlaceholder(part)) continue;
    const int length = part.shape()[axis];
    if (!isInPlace || &part != &first) fill(out.view(out.layout().sliced(axis, start, length)), part);
    recording.wrt(part, [axis, start, length](Grad g) { return narrow(g, axis, start, length); });
    start += length;
  }
  if (mayGrow)
    out.storage().joined = {out.size(), start, static_cast<int8_t>(axis), static_cast<uint8_t>(appends)};
  return recording;
}

}  // namespace

Tensor cat(const Tensors& parts, int dim) { return join(parts, dim, false); }
Tensor catWithRoom(const Tensors& parts, int dim) { return join(parts, dim, true); }

Tensor stack(const Tensors& parts, int dim) {
  Tensors raised = parts;
  for (Tensor& part : raised) {
    if (part.shape() != parts[0].shape())
      fail(Fault::Shape, "shapes {} and {} must be the same", parts[0].shape(), part.shape());
    part = unsqueeze(part, dim);
  }
  return cat(raised, dim);
}

Tensors meshgrid(const Tensors& axes, bool swapsFirstTwo) {
  requireSome(axes);
  Dims shape;
  for (const Tensor& axis : axes) {
    requireRank(axis, 0, 1, "each tensor");
    shape.push(axis.size());
  }
  Tensors grids = axes;
  for (int dim = 0; dim < shape.size(); ++dim) {
    const Tensor grid =
        expand(reshape(axes[dim], Dims::filled(shape.size(), 1).with(dim, shape[dim])), shape);
    grids[dim] = swapsFirstTwo && shape.size() > 1 ? swapDims(grid, 0, 1) : grid;
  }
  return grids;
}

Tensor repeat(const Tensor& x, const Dims& counts) {
  if (counts.size() < x.rank())
    fail(Fault::Shape, "counts {} must have one for each dim of shape {}", counts, x.shape());
  Tensor out = reshape(x, Dims::filled(counts.size() - x.rank(), 1) + x.shape());
  Dims shape = out.shape();
  for (int dim = 0; dim < shape.size(); ++dim)
    shape[dim] = checkedSize(int64_t{shape[dim]} * std::max(counts[dim], 0));
  elementCount(shape);
  for (int dim = counts.size() - 1; dim >= 0; --dim) out = repeatBlocks(out, dim, dim, counts[dim]);
  return out;
}

Tensor repeatInterleave(const Tensor& x, int count, std::optional<int> dim) {
  const int axis = normalizeDim(dim.value_or(0), x.rank());
  return repeatBlocks(dim && x.rank() > 0 ? x : flatten(x), axis, axis + 1, count);
}

Tensor roll(const Tensor& x, const Dims& shifts, const std::optional<Dims>& dims) {
  const Dims axes = dims.value_or(Dims());
  if (shifts.size() != std::max(axes.size(), 1)) {
    fail(Fault::Argument, "shifts {} must have one for each of dims {}, or be one number with no dims",
         shifts, axes);
  }
  if (axes.empty()) return reshape(rollDim(flatten(x), shifts[0], 0), x.shape());
  requireRank(x, 1, kMaxRank);
  Tensor out = x;
  for (int i = 0; i < axes.size(); ++i) out = rollDim(out, shifts[i], normalizeDim(axes[i], x.rank()));
  return out;
}

Tensor pad(const Tensor& x, std::span<const double> amounts, PadMode mode, const Tensor& value) {
  const int first = x.rank() - static_cast<int>(amounts.size() / 2);
  if (first < 0) fail(Fault::Shape, "{} pairs are too many for shape {}", amounts.size() / 2, x.shape());
  if (value && mode != PadMode::Constant) fail(Fault::Argument, "only the mode \"constant\" takes a value");
  Tensor out = x;
  Dims shape = x.shape();
  Dims starts = Dims::filled(x.rank(), 0);
  for (int dim = x.rank() - 1; dim >= first; --dim) {
    const int before = static_cast<int>(amounts[2 * (dim - first)]);
    const int after = static_cast<int>(amounts[2 * (dim - first) + 1]);
    shape[dim] = checkedSize(int64_t{shape[dim]} + before + after);
    starts[dim] = std::max(before, 0);
    if (mode == PadMode::Reflect || mode == PadMode::Replicate)
      out = extendEdges(out, dim, before, after, mode);
    out = crop(out, dim, before, after);
    if (mode == PadMode::Circular) out = extendEdges(out, dim, before, after, mode);
  }
  if (out.shape() == shape) return out;
  const Tensor background = expand(converted(value ? value : 0.0, x.dtype()), shape);
  Layout region = Layout::rowMajor(shape);
  for (int dim = first; dim < x.rank(); ++dim) region = region.sliced(dim, starts[dim], out.shape()[dim]);
  return assignRegion(background, region, out);
}

}  // namespace smolder::ops
