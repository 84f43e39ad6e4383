#include "ops/gemm/panels.h"

#include <algorithm>

#include "autodiff/record.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/gemm/matmul.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/layout.h"
#include "primitives/dense_product.h"
#include "primitives/fusion.h"
#include "primitives/map.h"
#include "primitives/views.h"

namespace smolder::ops {
namespace {

using kernels::kPanelCols;

/// Narrowed at a time. A slab stays in the cache, and reads whole cache lines of each row.
constexpr int kSlabCols = 64;

/// Whether `narrowed` has the values of `x`, and they are finite: an infinity less itself is NaN.
bool holdsExactly(const Tensor& narrowed, const Tensor& x) { return !hasAny(sub(x, narrowed)); }

}  // namespace

Tensor panelsOf(const Tensor& matrix, DType dtype, double scale) {
  const int rows = matrix.shape()[0];
  const int columns = matrix.shape()[1];
  const auto emptyFor = [rows](int count, DType type) {
    return Tensor::empty({ceilDiv(count, kPanelCols), rows, kPanelCols}, type);
  };
  const auto packed = [&](int first, int count) {
    Tensor panels = emptyFor(count, DType::Float32);
    packInto(panels, slicedView(matrix, 1, first, count));
    return scale == 1 ? panels : mul(panels, scale);
  };
  if (dtype == DType::Float32) return packed(0, columns);

  // One row rules out nearly every weight that does not fit, before anything large is made.
  const Tensor row = mul(cast(slicedView(matrix, 0, 0, 1), DType::Float32), scale);
  if (!holdsExactly(cast(row, dtype), row)) return {};
  Tensor panels = emptyFor(columns, dtype);
  for (int first = 0; first < columns; first += kSlabCols) {
    const Tensor slab = packed(first, std::min(kSlabCols, columns - first));
    const Tensor narrowed = slicedView(panels, 0, first / kPanelCols, slab.shape()[0]);
    fill(narrowed, slab);
    if (!holdsExactly(narrowed, slab)) return {};
  }
  return panels;
}

Tensor matrixOfPanels(const Tensor& panels, int columns) {
  return slicedView(flatten(swapDims(panels, 0, 1), 1), 1, 0, columns);
}

Tensor linearByPanels(const Tensor& x, const Tensor& panels, int columns, const Tensor& bias) {
  const int depth = panels.shape()[1];
  const auto weight = [panels, columns] { return transpose(matrixOfPanels(panels, columns)); };
  const bool isUsual = x.rank() > 0 && x.shape().back() == depth && x.dtype() == DType::Float32 &&
                       (!bias || (bias.dtype() == DType::Float32 && bias.shape() == Dims{columns}));
  if (!isUsual) return linear(x, weight(), bias);
  const Producer produce = [](const Tensor* inputs, const void* settings, ResultHook* hook) {
    return panelProduct(inputs[0], inputs[1], *static_cast<const int*>(settings), inputs[2], hook);
  };
  return record(deferProduct({produce, x.shape().with(x.rank() - 1, columns), Dims::upTo(x.rank()), depth},
                             {x, panels, bias}, &columns, sizeof columns))
      .wrt(x, [weight](Grad g) { return matmul(g, weight()); })
      .wrt(bias);
}

}  // namespace smolder::ops
