// Views of part of a tensor, and writing over such a part.
#pragma once

#include <span>

#include "tensor/tensor.h"

namespace smolder::ops {

/// Three numbers per leading dim: NumPy's start, end and step, with NaN for an open end. A step of 0 makes
/// the start an index, which drops the dim.
using Ranges = std::span<const double>;

/// With `InPlace`, the caller vouches that it is the sole owner of the tensor to update, and needs its old
/// values no more. The result then takes over its storage, unless the layout or a gradient call forbids that.
enum class Update : uint8_t { Copy, InPlace };

/// The result of an update of `x` with `values`, which is still to be written over `x`; or nothing if the
/// update needs a copy.
Tensor overwritable(const Tensor& x, const Tensor& values, Update update);

Tensor slice(const Tensor& x, Ranges ranges);
Tensor sliceAssign(const Tensor& x, const Tensor& values, Ranges ranges);
Tensor narrow(const Tensor& x, int dim, int start, int length);
/// One position of a dim, which is dropped.
Tensor select(const Tensor& x, int dim, int position);
Tensor diagonal(const Tensor& x, int offset, int dim1, int dim2);
Tensor unfold(const Tensor& x, int dim, int size, int step);

/// Adds windows, as `unfold` gives them, back where they came from. `dim` is normalized.
Tensor fold(const Tensor& pieces, const Dims& shape, int dim, int step);
/// Pieces of `size`, the last of which may be short.
Tensors splitEvenly(const Tensor& x, int size, int dim);
Tensors split(const Tensor& x, std::span<const double> sizes, int dim);
Tensors chunk(const Tensor& x, int count, int dim);
Tensors unbind(const Tensor& x, int dim);

/// `region` is laid out as if `x` were row-major, and shows no element twice. `values` broadcasts to it.
Tensor assignRegion(const Tensor& x, const Layout& region, const Tensor& values);

/// Such a region of `x`.
Tensor viewRegion(const Tensor& x, const Layout& region);

/// Zeros of `shape`, with `values` in `region`.
Tensor embedRegion(const Dims& shape, const Layout& region, const Tensor& values);

/// As the op above, in place if `update` says so.
Tensor sliceAssignAs(const Tensor& x, const Tensor& values, Ranges ranges, Update update);

}  // namespace smolder::ops
