#include <algorithm>

#include "autodiff/record.h"
#include "ops/elementwise/create.h"
#include "ops/index/index.h"
#include "ops/norm/norms.h"
#include "ops/shape/layout.h"
#include "ops/spatial.h"
#include "ops/terms.h"
#include "ops/vision/vision.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

/// Moves squares of `factor` pixels a side out of the channels, or with `isInverse` into them.
Tensor shufflePixels(const Tensor& x, int factor, bool isInverse) {
  const Terms scope;
  requireRank(x, 3, kMaxRank);
  if (factor < 1) fail(Fault::Argument, "the factor must be at least 1, but is {}", factor);
  const Dims batch = x.shape().slice(0, x.rank() - 3);
  const int area = checkedSize(int64_t{factor} * factor), across = isInverse ? factor : 1;
  const int channels = Term(x).size(-3), height = Term(x).size(-2), width = x.shape().back();
  if (isInverse ? height % factor != 0 || width % factor != 0 : channels % area != 0) {
    fail(Fault::Shape, "the {} of shape {} must be divisible by {}",
         isInverse ? "height and width" : "channels", x.shape(), isInverse ? factor : area);
  }
  const int planes = isInverse ? channels : channels / area, rows = height / across, cols = width / across;
  const Dims apart = {elementCount(batch), planes, factor, factor, rows, cols};
  const Dims together = {0, 1, 4, 2, 5, 3};
  if (isInverse) {
    return term(permute, Term(x).reshaped(apart.pick(together)), {0, 1, 3, 5, 2, 4})
        .reshaped(batch + Dims{checkedSize(int64_t{planes} * area), rows, cols});
  }
  return term(permute, Term(x).reshaped(apart), together)
      .reshaped(batch +
                Dims{planes, checkedSize(int64_t{rows} * factor), checkedSize(int64_t{cols} * factor)});
}

}  // namespace

Tensor pixelShuffle(const Tensor& x, int factor) { return shufflePixels(x, factor, false); }
Tensor pixelUnshuffle(const Tensor& x, int factor) { return shufflePixels(x, factor, true); }

Tensor affineGrid(const Tensor& theta, const Dims& shape, bool alignsCorners) {
  const Terms scope;
  requireFloat(theta);
  const int dims = shape.size() - 2;
  if ((dims != 2 && dims != 3) || theta.shape() != Dims{shape[0], dims, dims + 1}) {
    fail(Fault::Shape, "needs [batch, 2, 3] for a size of 4 dims, or [batch, 3, 4] for 5, but got {} for {}",
         theta.shape(), shape);
  }
  elementCount(shape.with(1, dims));
  // Coordinates are worked out as planes, so that the last sum runs along whole rows.
  const Term columns =
      Term(theta).widened().reshaped(Dims{shape[0], dims} + Dims::filled(dims, 1) + Dims{dims + 1});
  Term grid = columns.at(-1, dims);
  for (int dim = 0; dim < dims; ++dim) {
    const int size = shape[2 + dim];
    const double end = size == 1 ? 0 : alignsCorners ? 1 : 1 - 1.0 / size;
    const Term steps = term(linspace, -end, end, size, grid->dtype());
    grid =
        grid + times(columns.at(-1, dims - 1 - dim), steps.reshaped(Dims::filled(dims, 1).with(dim, size)));
  }
  return grid.moved(1, -1).as(theta.dtype());
}

Tensor instanceNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  requireRank(x, 3, kMaxRank);
  return groupNorm(x, std::max(x.shape()[1], 1), weight, bias, eps);
}

Tensor maxUnpool(const Tensor& x, const Tensor& indices, int dims, const Dims& kernel, const Dims& stride,
                 const Dims& padding, const std::optional<Dims>& size) {
  const Terms scope;
  const Dims pooled = term(toVolume, x, dims)->shape();
  if (indices.shape() != x.shape())
    fail(Fault::Shape, "the indices must have the tensor's shape {}, but have {}", x.shape(),
         indices.shape());
  const Dims kernels = perAxis(kernel, dims, "kernelSize", 1, 1),
             strides = perAxis(stride, dims, "stride", 1, 1);
  const Dims paddings = perAxis(padding, dims, "padding", 0, 0);
  // As in PyTorch, the size may be the whole shape of what was pooled.
  Dims sizes =
      size && size->size() == x.rank() ? size->slice(x.rank() - dims, x.rank()) : size.value_or(Dims());
  for (int a = kAxes - dims; !size && a < kAxes; ++a)
    sizes.push(
        checkedSize((pooled[2 + a] - int64_t{1}) * strides[a] + kernels[a] - int64_t{2} * paddings[a]));
  sizes = perAxis(sizes, dims, "outputSize", 1, 1).slice(kAxes - dims, kAxes);

  const Dims planes = {pooled[0] * pooled[1], elementCount(pooled.slice(2, 2 + kAxes))};
  const Term values = Term(x).reshaped(planes), positions = Term(indices).reshaped(planes);
  const Term background = term(expand, term(zeros, {}, x.dtype()), planes.with(1, elementCount(sizes)));
  // Overlapping windows may pick one pixel twice. As in PyTorch, each pick then takes its gradient.
  return recorded(term(scatter, background, 1, positions, values.detached(), Combine::Replace), values,
                  positions, [](Term g, Term, Term picks) { return term(gather, g, 1, picks); })
      .reshaped(x.shape().slice(0, x.rank() - dims) + sizes);
}

}  // namespace smolder::ops
