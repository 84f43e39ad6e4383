// Forms worked out from a tensor, such as a weight packed for a kernel, kept for as long as its storage
// lives. Tensors never change, so a form never goes stale. All are dropped when the heap is full.
#pragma once

#include "runtime/function_ref.h"
#include "tensor/tensor.h"

namespace smolder {

enum class Form : uint8_t {
  Panels,
  FilterPanels,
  FilterSurvey,
  FilterSum,
  WinogradPanels,
  WeightSizes,
  WeightSums,
  LowestPairs,
  FftTable
};

/// Names a way of deriving: the kind of form, and any number that it depends on.
struct Recipe {
  Form form;
  int variant = 0;
};

/// The kept form of this view. If there is none, `fill` writes one of `bytes` bytes.
Ref<Storage> derivedForm(const Tensor& source, Recipe recipe, uint64_t bytes, FunctionRef<void(void*)> fill);

/// The same for a form that is as large as its source and only saves time. There is none the first time that
/// a view is asked about, nor once such forms have used up their budget, so a large model does not double.
Ref<Storage> optionalForm(const Tensor& source, Recipe recipe, uint64_t bytes, FunctionRef<void(void*)> fill);

void dropDerivedForms();

}  // namespace smolder
