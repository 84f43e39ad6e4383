#include "ops/shape/layout.h"

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"
#include "ops/quant/quantize.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

Dims inferSize(const Tensor& x, const Dims& asked) {
  Dims shape = asked;
  int* unknown = nullptr;
  for (int& size : shape) {
    if (size != -1) continue;
    if (unknown != nullptr) fail(Fault::Shape, "shape {} has -1 twice; only one size can be inferred", asked);
    unknown = &size;
    size = 1;
  }
  const int known = elementCount(shape);
  if (unknown != nullptr ? known == 0 || x.size() % known != 0 : known != x.size()) {
    fail(Fault::Shape, "shape {} does not fit the {} elements of shape {}", asked, x.size(), x.shape());
  }
  if (unknown != nullptr) *unknown = x.size() / known;
  return shape;
}

/// The groups survive if only dims of size 1 come or go, as when a product takes a vector for a matrix.
Tensor reshapeGrouped(const Tensor& x, const Dims& target) {
  int groupDim = -1;
  int dim = 0;
  for (int source = 0; source < x.rank(); ++source) {
    if (x.shape()[source] == 1) continue;
    while (dim < target.size() && target[dim] == 1) ++dim;
    if (dim == target.size() || target[dim] != x.shape()[source]) return reshape(dequantize(x), target);
    if (source == x.scheme().dim) groupDim = dim;
    ++dim;
  }
  if (groupDim < 0 || x.size() == 0) return reshape(dequantize(x), target);
  return record(x.view(*x.layout().reshaped(target), groupDim)).wrt(x, [source = x.shape()](Grad g) {
    return reshape(g, source);
  });
}

}  // namespace

Tensor viewOf(const Tensor& x, const Layout& layout) {
  return isGrouped(x) ? dequantize(x.view(layout)) : x.view(layout);
}

Tensor reshape(const Tensor& x, const Dims& shape) {
  const Dims target = inferSize(x, shape);
  if (isGrouped(x)) return reshapeGrouped(x, target);
  const std::optional<Layout> layout = x.layout().reshaped(target);
  if (!layout) return reshape(contiguous(x), target);
  return record(x.view(*layout)).wrt(x, [source = x.shape()](Grad g) { return reshape(g, source); });
}

Tensor flatten(const Tensor& x, int start, int end) {
  const int first = normalizeDim(start, x.rank());
  const int last = normalizeDim(end, x.rank());
  if (first > last) fail(Fault::Argument, "the start dim {} must not come after the end dim {}", start, end);
  if (x.rank() == 0) return reshape(x, {1});
  const Dims& shape = x.shape();
  return reshape(x, shape.slice(0, first) + Dims{elementCount(shape.slice(first, last + 1))} +
                        shape.slice(last + 1, x.rank()));
}

Tensor squeeze(const Tensor& x, const std::optional<Dims>& dims) {
  const Dims chosen = dimsOrAll(x, dims);
  Dims shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (x.shape()[dim] != 1 || !chosen.contains(dim)) shape.push(x.shape()[dim]);
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, int dim) {
  Dims shape = x.shape();
  shape.insert(normalizeDim(dim, x.rank() + 1), 1);
  return reshape(x, shape);
}

Tensor permute(const Tensor& x, const Dims& order) {
  if (order.size() != x.rank())
    fail(Fault::Shape, "the order {} must name each dim of shape {} once", order, x.shape());
  const Dims forward = normalizeDims(order, x.rank());
  Dims back = forward;
  for (int dim = 0; dim < x.rank(); ++dim) back[forward[dim]] = dim;
  const Layout layout = x.layout().permuted(forward);
  return record(isGrouped(x) ? x.view(layout, back[x.scheme().dim]) : x.view(layout)).wrt(x, [back](Grad g) {
    return permute(g, back);
  });
}

Tensor swapDims(const Tensor& x, int a, int b) {
  const int first = normalizeDim(a, x.rank());
  const int second = normalizeDim(b, x.rank());
  return first == second ? x : permute(x, Dims::upTo(x.rank()).with(first, second).with(second, first));
}

Tensor transpose(const Tensor& x) {
  requireRank(x, 2, kMaxRank);
  return swapDims(x, -2, -1);
}

Tensor moveDim(const Tensor& x, int from, int to) {
  const int source = normalizeDim(from, x.rank());
  const int target = normalizeDim(to, x.rank());
  if (source == target) return x;
  Dims order = Dims::upTo(x.rank());
  order.erase(source);
  order.insert(target, source);
  return permute(x, order);
}

Tensor moveDims(const Tensor& x, const Dims& from, const Dims& to) {
  if (from.size() != to.size()) fail(Fault::Argument, "from {} and to {} must name as many dims", from, to);
  const Dims sources = normalizeDims(from, x.rank()), targets = normalizeDims(to, x.rank());
  Dims order = Dims::filled(x.rank(), -1);
  for (int i = 0; i < sources.size(); ++i) order[targets[i]] = sources[i];
  int next = 0;
  for (int& dim : order) {
    while (sources.contains(next)) ++next;
    if (dim < 0) dim = next++;
  }
  return permute(x, order);
}

Tensor expand(const Tensor& x, const Dims& shape) {
  Dims target = shape;
  const int added = shape.size() - x.rank();
  for (int dim = 0; added >= 0 && dim < x.rank(); ++dim) {
    if (target[dim + added] == -1) target[dim + added] = x.shape()[dim];
  }
  requireBroadcastsTo(x, target, "the tensor");
  return record(viewOf(x, x.layout().expanded(target))).wrt(x);
}

Tensor flip(const Tensor& x, const std::optional<Dims>& dims) {
  Layout layout = x.layout();
  for (const int dim : dimsOrAll(x, dims))
    layout = layout.sliced(dim, x.shape()[dim] - 1, x.shape()[dim], -1);
  return record(viewOf(x, layout)).wrt(x, [dims](Grad g) { return flip(g, dims); });
}

}  // namespace smolder::ops
