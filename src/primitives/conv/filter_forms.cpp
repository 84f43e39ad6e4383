#include "primitives/conv/filter_forms.h"

#include <cmath>

#include "kernels/conv/winograd_screen.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/reducing.h"
#include "primitives/views.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "tensor/derived.h"

namespace smolder::ops {
namespace {

/// Making a form anew costs what some tens of pixels do, so with more than this it is not worth its memory.
constexpr int kMostPixelsForKeptForms = 4096;
/// Filters of fewer elements fit the L2 cache whole.
constexpr int kLeastBlockedSize = 64 << 10;

Dims windowOrder() { return {0, 1, 3, 4, 5, 2}; }

/// The filters of a transposed convolution have their inputs outermost. A cache line of those is copied at a
/// time, so that what is read of them stays in the cache.
Tensor inWindowOrder(const Tensor& filters) {
  constexpr int kInputsAtOnce = 16;
  if (filters.strides()[2] <= filters.strides()[1] || filters.size() < kLeastBlockedSize)
    return denseIn(filters, windowOrder());
  Tensor copy = Tensor::empty(filters.shape(), filters.dtype(), windowOrder());
  for (int first = 0, inputs = filters.shape()[2]; first < inputs; first += kInputsAtOnce) {
    const int count = std::min(kInputsAtOnce, inputs - first);
    fill(slicedView(copy, 2, first, count), slicedView(filters, 2, first, count));
  }
  return copy;
}

}  // namespace

Tensor asWindowRows(const Tensor& filters) { return permutedView(filters, windowOrder()); }

/// A sum is finite only if every term is.
bool areFinite(const Tensor& filters) {
  if (!isFloat(filters.dtype())) return true;
  const Ref<Storage> sum = derivedForm(filters, {Form::FilterSum}, sizeof(double), [&](void* to) {
    *static_cast<double*>(to) = totalsOf(Reduction::Sum, filters, {filters, {}}).item();
  });
  return std::isfinite(*reinterpret_cast<double*>(sum->data()));
}

kernels::FilterRows FilterForms::rows() {
  if (!dense_) {
    dense_ = decoded(filters_);
    if (dense_.dtype() != conv_.dtype) dense_ = converted(dense_, conv_.dtype);
    if (conv_.dtype != DType::Float32 || !dense_.layout().isRowMajor()) dense_ = inWindowOrder(dense_);
  }
  return {dense_.data<float>(), conv_.groups * conv_.outChannels, conv_.inChannels,
          conv_.window.product(&kernels::Axis::kernel),
          !dense_.layout().permuted(windowOrder()).isRowMajor()};
}

void FilterForms::pack(void* to) {
  const kernels::FilterRows all = rows();
  const int length = all.length();
  const int size = itemSize(conv_.dtype);
  const int width = kernels::kPanelBytes / size;
  const int panels = ceilDiv(conv_.outChannels, width);
  const Scratch<int> panelRows(length);
  kernels::listPanelRows(panelRows.data(), all, [&](int tap) { return tap * all.channels; });
  parallelFor(conv_.groups * panels, 2 * int64_t{length}, [&](int begin, int end, int) {
    for (int task = begin; task < end; ++task) {
      const int col = task % panels * width;
      const int filter = task / panels * conv_.outChannels + col;
      char* panel = kernels::advance(to, task / panels * conv_.panelsSize() + col * length, size);
      if (size == 4) {
        kernels::packFilterPanel(reinterpret_cast<float*>(panel), all, filter, panelRows.data());
      } else {
        kernels::packPanels(panel, kernels::Matrix{all.data, 1, length, conv_.dtype}.from(0, filter), length,
                            std::min(width, conv_.outChannels - col), conv_.dtype);
      }
    }
  });
}

Ref<Storage> FilterForms::panels() {
  const int size = itemSize(conv_.dtype);
  const uint64_t bytes = conv_.panelsSize() * conv_.groups * size;
  Ref<Storage> form;
  if (conv_.pixels() <= kMostPixelsForKeptForms)
    form = optionalForm(filters_, {Form::FilterPanels, 16 * conv_.groups + size}, bytes,
                        [&](void* to) { pack(to); });
  if (form) return form;
  form = Storage::make(bytes, Storage::Use::Cache);
  pack(form->data());
  return form;
}

Ref<Storage> FilterForms::survey() {
  return derivedForm(filters_, {Form::FilterSurvey}, sizeof(float) * kernels::surveySize(conv_.inChannels),
                     [&](void* to) { kernels::surveyFilters(static_cast<float*>(to), rows()); });
}

Ref<Storage> FilterForms::winogradPanels() {
  const uint64_t bytes = kernels::winogradWeightsBytes(conv_);
  if (bytes > kernels::kMostKeptWinogradBytes || conv_.pixels() > kMostPixelsForKeptForms) return {};
  return optionalForm(filters_, {Form::WinogradPanels, kernels::winogradVariant(conv_)}, bytes,
                      [&](void* to) { kernels::transformWeights(static_cast<float*>(to), conv_, rows()); });
}

}  // namespace smolder::ops
