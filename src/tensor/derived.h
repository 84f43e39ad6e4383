// Forms worked out from a tensor, such as a weight packed for a kernel, kept for as long as its storage
// lives. Tensors never change, so a form never goes stale. All are dropped when the heap is full.
#pragma once

#include "runtime/function_ref.h"
#include "tensor/tensor.h"

namespace smolder {

/// Names a way of deriving: the address of a constant that its user owns, and any number it depends on.
struct Recipe {
  const void* owner;
  int variant = 0;
};

/// Whether this view has been asked about before. A tensor that is used once is not worth a kept form.
bool isReused(const Tensor& source, Recipe recipe);

bool hasDerivedForm(const Tensor& source, Recipe recipe);

/// The kept form of this view. If there is none, `fill` writes one of `bytes` bytes.
Ref<Storage> derivedForm(const Tensor& source, Recipe recipe, uint64_t bytes, FunctionRef<void(void*)> fill);

void dropDerivedForms();

}  // namespace smolder
