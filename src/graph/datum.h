#pragma once

#include "tensor/tensor.h"

namespace smolder::graph {

/// A list of tensors. It may be changed only while it has one owner.
struct Sequence final : Counted {
  Tensors items;
};

/// What a value holds during a run: a tensor, a sequence, or neither, which is an empty optional. An
/// optional that has an element is just that element.
struct Datum {
  Datum() = default;
  Datum(Tensor tensor) : tensor(static_cast<Tensor&&>(tensor)) {}
  explicit Datum(Tensors items);

  explicit operator bool() const { return tensor || sequence; }

  Tensor tensor;
  Ref<Sequence> sequence;
};

using Data = std::vector<Datum>;

}  // namespace smolder::graph
