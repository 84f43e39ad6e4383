// The forms of a convolution's filters that its kernels read. Each is made when it is first asked for, and
// the large ones are kept only while there is a budget for them.
#pragma once

#include "kernels/conv/winograd.h"
#include "tensor/tensor.h"

namespace smolder::ops {

/// Each filter as a row, in the order of a gathered window.
Tensor asWindowRows(const Tensor& filters);

/// It may also give false for weights near overflow.
bool areFinite(const Tensor& filters);

class FilterForms {
 public:
  /// `filters` is [blocks, outputs, inputs, depth, height, width], of any dtype. Its first two dims together
  /// count the output channels of `conv`.
  FilterForms(const Tensor& filters, const kernels::Convolution& conv) : filters_(filters), conv_(conv) {}

  /// For `kernels::convolve`.
  Ref<Storage> panels();
  /// From `kernels::surveyFilters`.
  Ref<Storage> survey();
  /// From `kernels::transformWeights`; null unless they are kept.
  Ref<Storage> winogradPanels();
  kernels::FilterRows rows();

 private:
  void pack(void* to);

  const Tensor& filters_;
  const kernels::Convolution& conv_;
  /// The values, as `rows` shows them.
  Tensor dense_;
};

}  // namespace smolder::ops
