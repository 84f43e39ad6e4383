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

Tensor emptyPanels(int rows, int columns, DType dtype) {
  return Tensor::empty({rows, ceilDiv(columns, kPanelCols), kPanelCols}, dtype);
}

/// The block of rows that starts at `top`, as [panels, rows, 8].
Tensor blockAt(const Tensor& panels, int top) {
  const Dims& shape = panels.shape();
  const int rows = std::min(kernels::storedDepth(shape[0]), shape[0] - top);
  return reshaped(slicedView(panels, 0, top, rows), {shape[1], rows, kPanelCols});
}

Tensor packed(const Tensor& matrix, double scale) {
  Tensor panels = emptyPanels(matrix.shape()[0], matrix.shape()[1], DType::Float32);
  packInto(panels, matrix);
  return scale == 1 ? panels : mul(panels, scale);
}

}  // namespace

Tensor panelsOf(const Tensor& matrix, DType dtype, double scale) {
  if (dtype == DType::Float32) return packed(matrix, scale);
  // One row rules out nearly every weight that does not fit, before anything large is made.
  const Tensor row = mul(cast(slicedView(matrix, 0, 0, 1), DType::Float32), scale);
  if (!holdsExactly(cast(row, dtype), row)) return {};

  const int rows = matrix.shape()[0];
  const int columns = matrix.shape()[1];
  Tensor panels = emptyPanels(rows, columns, dtype);
  for (int top = 0; top < rows; top += kernels::storedDepth(rows)) {
    const Tensor block = blockAt(panels, top);
    const Tensor source = slicedView(matrix, 0, top, block.shape()[1]);
    for (int left = 0; left < columns; left += kSlabCols) {
      const Tensor slab =
          blockAt(packed(slicedView(source, 1, left, std::min(kSlabCols, columns - left)), scale), 0);
      const Tensor narrowed = slicedView(block, 0, left / kPanelCols, slab.shape()[0]);
      fill(narrowed, slab);
      if (!holdsExactly(narrowed, slab)) return {};
    }
  }
  return panels;
}

Tensor matrixOfPanels(const Tensor& panels, int columns) {
  const int rows = panels.shape()[0];
  const Tensor matrix = Tensor::empty(panels.shape(), panels.dtype());
  for (int top = 0; top < rows; top += kernels::storedDepth(rows)) {
    const Tensor block = permutedView(blockAt(panels, top), {1, 0, 2});
    fill(slicedView(matrix, 0, top, block.shape()[0]), block);
  }
  return slicedView(flatten(matrix, 1), 1, 0, columns);
}

Tensor linearByPanels(const Tensor& x, const Tensor& panels, int columns, const Tensor& bias) {
  const int depth = panels.shape()[0];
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
