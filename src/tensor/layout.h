// Where a tensor's elements lie in its storage, and the changes to that which make views.
#pragma once

#include <optional>

#include "runtime/dims.h"

namespace smolder {

/// Strides and the offset count elements. Dims given to these methods are already normalized and in range.
struct Layout {
  Dims shape;
  Dims strides;
  int offset = 0;

  static Layout rowMajor(const Dims& shape);
  /// Without gaps, with the dims lying in memory in `order`, outermost first.
  static Layout dense(const Dims& shape, const Dims& order);

  bool operator==(const Layout& other) const = default;
  bool isRowMajor() const;
  /// The dims by falling stride. Dims of size 1, and expanded ones, stay where they are.
  Dims memoryOrder() const;

  Layout permuted(const Dims& order) const;
  /// `count` positions of a dim, from `start` on and `step` apart.
  Layout sliced(int dim, int start, int count, int step = 1) const;
  /// One position of a dim, which is dropped.
  Layout selected(int dim, int position) const;
  /// `target` must be a shape that this one broadcasts to.
  Layout expanded(const Dims& target) const;
  /// Nothing if the elements would have to move.
  std::optional<Layout> reshaped(const Dims& target) const;
};

}  // namespace smolder
