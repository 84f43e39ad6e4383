#include "primitives/dense_product.h"

#include "kernels/gemm/gemm.h"
#include "primitives/map.h"
#include "primitives/views.h"
#include "tensor/derived.h"

namespace smolder::ops {
namespace {

/// Packing costs what some three rows of the product do, so with more rows than this it is not worth keeping.
constexpr int kMostRowsForKeptPanels = 256;
constexpr int kFewCols = 8;

/// Integers wrap, so only their low bits count.
DType computeTypeOf(DType dtype) {
  if (isFloat(dtype)) return widened(dtype);
  return itemSize(dtype) == 8 ? DType::Int64 : DType::Int32;
}

bool hasContiguousRows(const Tensor& x, DType dtype) {
  return x.dtype() == dtype && (x.strides().back() == 1 || x.shape().back() <= 1);
}

Tensor rowMajorCopy(const Tensor& x, DType dtype) {
  Tensor copy = Tensor::empty(x.shape(), dtype);
  fill(copy, x);
  return copy;
}

Dims batchOf(const Tensor& x) { return x.shape().slice(0, x.rank() - 2); }

Dims batchStrides(const Tensor& x, const Dims& batch) {
  return x.layout().expanded(batch + x.shape().slice(x.rank() - 2, x.rank())).strides;
}

/// The panels of a matrix that has been a right-hand factor before.
Ref<Storage> keptPanels(const Tensor& b, const kernels::Product& product) {
  const bool pays = b.rank() == 2 && !b.strides().contains(0) && b.dtype() == DType::Float32 &&
                    product.out.dtype == DType::Float32 && product.rows <= kMostRowsForKeptPanels &&
                    product.cols >= 4 * kernels::kPanelCols && kernels::packsPanels(product);
  if (!pays) return {};
  const uint64_t bytes = uint64_t{sizeof(float)} * product.depth * roundUp(product.cols, kernels::kPanelCols);
  return optionalForm(b, {Form::Panels}, bytes,
                      [&](void* to) { kernels::storePanels(to, product.b, product.depth, product.cols); });
}

Tensor multiply(const Tensor& left, const Tensor& b, const Tensor& bias, DType dtype, ResultHook* hook) {
  const Tensor a = withContiguousRows(left, dtype);
  const Tensor addend = bias ? withContiguousRows(bias, dtype) : bias;
  const int cols = b.shape().back();
  kernels::Product product{{}, matrixOf(a), matrixOf(b), a.shape().end()[-2], a.shape().back(), cols};
  kernels::Batch batch;
  if (a.rank() > 2 || b.rank() > 2) {
    batch.shape = broadcastShapes(batchOf(a), batchOf(b));
    batch.aStrides = batchStrides(a, batch.shape);
    batch.bStrides = batchStrides(b, batch.shape);
  }
  Tensor out = Tensor::empty(batch.shape + Dims{product.rows, cols}, dtype);
  ResultHook::attach(hook, out);
  if (out.size() == 0) return out;
  product.epilogue = hook;
  product.out = {out.data(), cols, addend ? addend.data() : nullptr, false, dtype};

  // Matrices that share one `b`, and lie evenly, are just more rows.
  for (int dim = batch.shape.size() - 1; dim >= 0; batch.shape.erase(dim--)) {
    if (batch.shape[dim] == 1) continue;
    if (batch.bStrides[dim] != 0) break;
    if (product.rows == 1) product.a.rowStride = batch.aStrides[dim];
    if (batch.aStrides[dim] != int64_t{product.rows} * product.a.rowStride) break;
    product.rows *= batch.shape[dim];
  }
  runProduct(product, b, batch);
  return out;
}

}  // namespace

void runProduct(kernels::Product product, const Tensor& b, const kernels::Batch& batch) {
  const Ref<Storage> panels = keptPanels(b, product);
  if (panels) product.stored = panels->data();
  kernels::gemm(product, batch);
}

kernels::Matrix matrixOf(const Tensor& x) {
  return {x.data(), x.strides().end()[-2], x.strides().back(), x.dtype()};
}

Tensor withContiguousRows(const Tensor& x, DType dtype) {
  return hasContiguousRows(x, dtype) ? x : rowMajorCopy(x, dtype);
}

Tensor emptyRowsLike(const Tensor& model, const Dims& shape, DType dtype) {
  const int last = model.rank() - 1;
  return Tensor::empty(shape, dtype, model.layout().selected(last, 0).memoryOrder() + Dims{last});
}

Tensor denseProduct(const Tensor& a, const Tensor& b, const Tensor& bias, DType dtype, ResultHook* hook) {
  const DType computeType = computeTypeOf(dtype);
  const int cols = b.shape().back();
  // Only the right-hand factor is read in any form without a copy, so a large `a` changes sides.
  const int64_t rows = a.shape().end()[-2];
  const int64_t depth = a.shape().back();
  const bool isLopsided = cols <= kFewCols ? rows > (depth <= 2 * kFewCols ? kFewCols : cols)
                                           : (rows + depth) * cols < rows * depth / 2;
  const bool swapsSides =
      !bias && isLopsided && (!hasContiguousRows(a, computeType) || (cols == 1 && isFloat(dtype)));
  if (!swapsSides && dtype == computeType && depth > 0) return multiply(a, b, bias, dtype, hook);
  const Tensor out =
      swapsSides ? transposedView(multiply(transposedView(b), transposedView(a), {}, computeType, nullptr))
                 : multiply(a, b, bias, computeType, nullptr);
  return ResultHook::applyTo(hook, dtype == computeType ? rowMajor(out) : rowMajorCopy(out, dtype));
}

void packInto(const Tensor& panels, const Tensor& matrix) {
  kernels::storePanels(panels.data(), matrixOf(matrix), matrix.shape()[0], matrix.shape()[1]);
}

Tensor panelProduct(const Tensor& a, const Tensor& panels, int cols, const Tensor& bias, ResultHook* hook) {
  const int depth = panels.shape()[0];
  const int rows = a.size() / depth;
  const Tensor left = withContiguousRows(reshaped(a, {rows, depth}), DType::Float32);
  const Tensor addend = bias ? withContiguousRows(bias, DType::Float32) : bias;
  Tensor out = Tensor::empty(a.shape().with(a.rank() - 1, cols), DType::Float32);
  const kernels::Product product{.out = {out.data(), cols, addend ? addend.data() : nullptr},
                                 .a = matrixOf(left),
                                 .b = {panels.data(), 0, 0, panels.dtype()},
                                 .rows = rows,
                                 .depth = depth,
                                 .cols = cols,
                                 .epilogue = hook,
                                 .stored = panels.data()};
  if (kernels::streamPanels(product)) return ResultHook::applyTo(hook, out);
  ResultHook::attach(hook, out);
  kernels::gemm(product);
  return out;
}

}  // namespace smolder::ops
