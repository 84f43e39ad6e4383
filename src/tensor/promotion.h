// The dtype of a result. As in PyTorch, tensors with dims decide; a rank-0 tensor counts only if it is of
// a higher kind (bool, integer, float), and a weak scalar only after that.
#pragma once

#include "tensor/tensor.h"

namespace smolder {

class Promotion {
 public:
  /// A missing tensor is passed over.
  Promotion& with(const Tensor& operand);
  DType result() const;

 private:
  /// For tensors with dims and rank-0 tensors: the promoted dtype so far.
  std::optional<DType> levels_[2];
  bool hasNumber_ = false;
  bool hasFraction_ = false;
  bool hasBigInt_ = false;
};

DType resultType(const Tensor& a, const Tensor& b, const Tensor& c = {});

/// Whether a weak scalar has its value in `dtype`. Floats round, so they take any.
bool fitsIn(const Tensor& scalar, DType dtype);

}  // namespace smolder
