#include "tensor/layout.h"

#include <cstdlib>

namespace smolder {

Layout Layout::rowMajor(const Dims& shape) { return {shape, rowMajorStrides(shape)}; }

Layout Layout::dense(const Dims& shape, const Dims& order) {
  Layout layout{shape, shape};
  const Dims strides = rowMajorStrides(shape.pick(order));
  for (int i = 0; i < order.size(); ++i) layout.strides[order[i]] = strides[i];
  return layout;
}

bool Layout::isRowMajor() const {
  int expected = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (shape[dim] != 1 && strides[dim] != expected) return shape.contains(0);
    expected *= shape[dim];
  }
  return true;
}

Dims Layout::memoryOrder() const {
  Dims order = Dims::upTo(shape.size());
  const auto moves = [&](int place) { return shape[order[place]] > 1 && strides[order[place]] != 0; };
  for (int place = 0; place < order.size(); ++place) {
    for (int later = place + 1; later < order.size() && moves(place); ++later) {
      if (!moves(later) || std::abs(strides[order[later]]) <= std::abs(strides[order[place]])) continue;
      const int outer = order[later];
      order[later] = order[place];
      order[place] = outer;
    }
  }
  return order;
}

Layout Layout::permuted(const Dims& order) const { return {shape.pick(order), strides.pick(order), offset}; }

Layout Layout::sliced(int dim, int start, int count, int step) const {
  return {shape.with(dim, count), count > 1 ? strides.with(dim, strides[dim] * step) : strides,
          count > 0 ? offset + start * strides[dim] : offset};
}

Layout Layout::selected(int dim, int position) const {
  Layout layout = sliced(dim, position, 1);
  layout.shape.erase(dim);
  layout.strides.erase(dim);
  return layout;
}

Layout Layout::expanded(const Dims& target) const {
  Layout layout{target, target, offset};
  const int added = target.size() - shape.size();
  for (int dim = 0; dim < target.size(); ++dim) {
    layout.strides[dim] = dim >= added && shape[dim - added] == target[dim] ? strides[dim - added] : 0;
  }
  return layout;
}

std::optional<Layout> Layout::reshaped(const Dims& target) const {
  Layout layout = rowMajor(target);
  layout.offset = offset;
  if (isRowMajor()) return layout;
  // From the inside out, each new dim is carved from a run of old dims that step evenly.
  int source = shape.size() - 1;
  int left = 1;
  int64_t stride = 1;
  for (int dim = target.size() - 1; dim >= 0; --dim) {
    for (; left % target[dim] != 0; --source) {
      if (shape[source] == 1) continue;
      if (left == 1) stride = strides[source];
      if (strides[source] != stride * left) return std::nullopt;
      left *= shape[source];
    }
    layout.strides[dim] = static_cast<int>(stride);
    stride *= target[dim];
    left /= target[dim];
  }
  return layout;
}

}  // namespace smolder
