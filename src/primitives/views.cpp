#include "primitives/views.h"

#include <algorithm>

#include "primitives/map.h"

namespace smolder::ops {

Tensor slicedView(const Tensor& x, int dim, int start, int count, int step) {
  return x.view(x.layout().sliced(dim, start, count, step));
}

Tensor permutedView(const Tensor& x, const Dims& order) {
  const Layout layout = x.layout().permuted(order);
  if (!isQuantized(x.dtype()) || x.scheme().isPerTensor()) return x.view(layout);
  return x.view(layout,
                static_cast<int>(std::find(order.begin(), order.end(), x.scheme().dim) - order.begin()));
}

Tensor transposedView(const Tensor& x) {
  Dims order = Dims::upTo(x.rank());
  std::swap(order.back(), order.end()[-2]);
  return permutedView(x, order);
}

Tensor denseIn(const Tensor& x, const Dims& order) {
  if (x.layout().permuted(order).isRowMajor()) return x;
  Tensor copy = Tensor::empty(x.shape(), x.dtype(), order);
  fill(copy, x);
  return copy;
}

Tensor rowMajor(const Tensor& x) { return denseIn(x, Dims::upTo(x.rank())); }

Tensor reshaped(const Tensor& x, const Dims& shape) {
  const std::optional<Layout> layout = x.layout().reshaped(shape);
  return layout ? x.view(*layout) : reshaped(rowMajor(x), shape);
}

}  // namespace smolder::ops
