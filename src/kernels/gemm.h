// Dense matrix products: out[rows, cols] = a[rows, depth] * b[depth, cols]. Strides count elements.
// `gemm` is the whole job; kernels/gemm_tiles.h has its pieces, for loops that bring their own blocking.
#pragma once

#include "kernels/gemm_tiles.h"
#include "runtime/dims.h"

namespace smolder::kernels {

struct Product {
  /// The matrices of a batch follow one another, `rows * out.rowStride` apart.
  Target out;
  /// Of the dtype of `out`, with a column stride of 1.
  Matrix a;
  /// Of any dtype and strides. It is converted a block at a time.
  Matrix b;
  int rows;
  int depth;
  int cols;
  /// The batch's shape, and how `a` and `b` step through it.
  Dims batch = {};
  Dims aStrides = {};
  Dims bStrides = {};
  /// All of `b` from `packPanels`, if the caller keeps that. Only for one `b`, and where `packsPanels`.
  const void* panels = nullptr;
};

/// Allocates and uses threads, so it may not run inside `parallelFor`. Any size may be 0.
void gemm(const Product& product);

/// Whether `gemm` would pack `b` into panels.
bool packsPanels(const Product& product);

}  // namespace smolder::kernels
