#include "ops/resample/resample.h"

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/math.h"
#include "ops/pool/pool.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"
#include "ops/spatial.h"
#include "primitives/map.h"
#include "tensor/checks.h"
#include "tensor/promotion.h"

namespace smolder::ops {
namespace {

using kernels::AxisMap;
using kernels::GridFilter;

Dims scaledSizes(const Tensor& x, std::span<const double> factors) {
  const int dims = x.rank() - 2;
  const auto count = static_cast<int>(factors.size());
  if (count != 1 && count != dims)
    fail(Fault::Argument, "scaleFactor must be one number or a list of {}, but got {} of them", dims, count);
  Dims sizes;
  for (int dim = 0; dim < dims; ++dim) {
    const double size = x.shape()[2 + dim] * factors[dim % count];
    if (!(size >= 1 && size <= INT32_MAX))
      fail(Fault::Argument, "scaleFactor {} gives a size of {}; it must be from 1 to 2^31 - 1",
           factors[dim % count], size);
    sizes.push(static_cast<int>(size));
  }
  return sizes;
}

Tensor sampleAt(const Tensor& x, const Tensor& grid, const GridFilter& filter, bool isTransposed);

/// The gradient of the grid, given the images and what their samples are multiplied by.
Tensor gridGradient(const Tensor& images, const Tensor& factors, const Tensor& grid,
                    const GridFilter& filter) {
  Tensor gradient = 0;
  for (int a = 0; a < filter.sizes.size(); ++a) {
    GridFilter derived = filter;
    ++derived.orders[a];
    const Tensor slopes = sum(mul(sampleAt(images, grid, derived, false), factors), Dims{1}, false);
    gradient =
        add(gradient,
            embedRegion(grid.shape(), Layout::rowMajor(grid.shape()).selected(grid.rank() - 1, a), slopes));
  }
  return gradient;
}

/// From images to samples, or transposed, the other way.
Tensor sampleAt(const Tensor& x, const Tensor& grid, const GridFilter& filter, bool isTransposed) {
  const int rank = x.rank();
  const Dims pointSizes = grid.shape().slice(1, rank - 1);
  Dims order = Dims::upTo(rank);
  order.erase(1);
  order.push(1);
  Dims shape = x.shape();
  for (int dim = 2; dim < rank; ++dim)
    shape[dim] = isTransposed ? filter.sizes[rank - 1 - dim] : pointSizes[dim - 2];
  const Tensor in = inOrder(x.detached(), order);
  const Tensor points = contiguous(grid.detached());
  const Tensor out = Tensor::empty(shape, x.dtype(), order);
  if (isTransposed) fill(out, 0);
  if (in.size() > 0 && out.size() > 0) {
    kernels::sampleGrid({filter, shape[0], elementCount(pointSizes), shape[1], x.dtype(), points.data(),
                         (isTransposed ? out : in).data(), (isTransposed ? in : out).data()},
                        isTransposed);
  }
  return record(out)
      .wrt(x, [=](Grad g) { return sampleAt(g, grid, filter, !isTransposed); })
      .wrt(grid,
           [=](Grad g) { return gridGradient(isTransposed ? g : x, isTransposed ? x : g, grid, filter); });
}

/// From `length` positions of `dim` to the table's outputs, or transposed, the other way.
Tensor applyTaps(const Tensor& x, int dim, int length, const Tensor& positions, const Tensor& weights,
                 bool isTransposed) {
  const AxisMap map{.kind = AxisMap::Kind::Table,
                    .axis = {length, positions.shape()[0], positions.shape()[1]},
                    .isTransposed = isTransposed,
                    .positions = positions.data<int32_t>(),
                    .weights = weights.data<double>()};
  const Dims order = x.layout().memoryOrder();
  const Tensor out = Tensor::empty(x.shape().with(dim, map.outLength()), x.dtype(), order);
  const int inner = out.strides()[dim];
  kernels::applyAxisMap(map, x.dtype(), out.data(), inOrder(x.detached(), order).data(),
                        out.size() / inner / map.outLength(), inner);
  return record(out).wrt(
      x, [=](Grad g) { return applyTaps(g, dim, length, positions, weights, !isTransposed); });
}

}  // namespace

Tensor resampleDim(const Tensor& x, int dim, const Tensor& positions, const Tensor& weights) {
  return applyTaps(x, dim, x.shape()[dim], positions, weights, false);
}

Tensor interpolate(const Tensor& x, const std::optional<Dims>& size, std::span<const double> factors,
                   Interpolation mode, bool alignsCorners, bool antialiases) {
  const bool isSmooth = mode >= Interpolation::Linear;
  const bool isCubic = mode == Interpolation::Bicubic;
  const int modeRank = isCubic ? 4 : static_cast<int>(mode);
  requireRank(x, isSmooth ? modeRank : 3, isSmooth ? modeRank : 5, "for this mode, the tensor");
  if (!isSmooth && (alignsCorners || antialiases))
    fail(Fault::Argument, "alignCorners and antialias are only for the linear and bicubic modes");
  const int dims = x.rank() - 2;
  const Tensor volume = toVolume(x, dims);
  const Dims sizes = perAxis(size ? *size : scaledSizes(x, factors), dims, "size", 1, 1);
  elementCount(resized(volume, sizes));
  if (mode == Interpolation::Area) return adaptiveAvgPool(x, dims, sizes.slice(kAxes - dims, kAxes));

  const auto kind = isCubic    ? AxisMap::Kind::Cubic
                    : isSmooth ? AxisMap::Kind::Linear
                               : static_cast<AxisMap::Kind>(mode);
  AxisMap maps[kAxes];
  for (int a = 0; a < kAxes; ++a) {
    const int input = volume.shape()[2 + a];
    const int dim = a - (kAxes - dims);
    double scale = size || dim < 0 ? 1.0 * input / sizes[a] : 1 / factors[dim % factors.size()];
    if (alignsCorners) scale = sizes[a] > 1 ? (input - 1.0) / (sizes[a] - 1) : 0;
    // In some modes, PyTorch passes over a factor that leaves the size as it is, or just doubles it.
    const bool isPlaneNearest = mode == Interpolation::Nearest && dims == 2;
    if (sizes[a] == input && (antialiases || isPlaneNearest || (isSmooth && !isCubic))) scale = 1;
    if (sizes[a] == int64_t{2} * input && isPlaneNearest) scale = 0.5;
    maps[a] = {kind, {input, sizes[a]}, scale, alignsCorners, antialiases};
  }
  Tensor out = mapAxes(cast(volume, exactFloat(x.dtype())), maps);
  if (isSmooth && !isFloat(x.dtype())) out = round(out);
  return fromVolume(cast(out, x.dtype()), x, dims);
}

Tensor gridSample(const Tensor& x, const Tensor& grid, kernels::GridMode mode, kernels::GridPadding padding,
                  bool alignsCorners) {
  requireFloat(x);
  requireFloat(grid, "the grid");
  requireRank(x, 4, mode == kernels::GridMode::Cubic ? 4 : 5);
  requireRank(grid, x.rank(), x.rank(), "the grid");
  const int dims = x.rank() - 2;
  if (grid.shape()[0] != x.shape()[0] || grid.shape().back() != dims) {
    fail(Fault::Shape, "for shape {} the grid must have shape [{}, ..., {}], but has shape {}", x.shape(),
         x.shape()[0], dims, grid.shape());
  }
  const Dims sizes = toVolume(x, dims).shape().pick(Dims{4, 3, 2}.slice(0, dims));
  const DType dtype = resultType(x, grid);
  return cast(sampleAt(cast(x, widened(dtype)), cast(grid, widened(dtype)),
                       {mode, padding, alignsCorners, sizes}, false),
              dtype);
}

}  // namespace smolder::ops
