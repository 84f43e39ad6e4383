// Dense matrix products: out[rows, cols] = a[rows, depth] * b[depth, cols]. Strides count elements.
// `gemm` is the whole job; kernels/gemm/tiles.h has its pieces, for loops that bring their own blocking.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/gemm/tiles.h"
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
  /// `b` from `packPanels`, if the caller keeps that. It may have more depth and columns than are used.
  Panels panels = {};
  /// Given each finished block of `out`. May be null.
  const Epilogue* epilogue = nullptr;
  /// `b` from `storePanels`, if the caller keeps that. If `b` is of half floats, so is this: then they are
  /// finite, and in the same order as float32.
  const void* stored = nullptr;
};

/// Products of one size: their shape, and how the factors step through it.
struct Batch {
  Dims shape;
  Dims aStrides;
  Dims bStrides;
};

/// Allocates and uses threads, so it may not run inside `parallelFor`. Any size may be 0, but with an
/// epilogue the depth may not.
void gemm(const Product& product, const Batch& batch = {});

constexpr int kGemmScratchBytes = 256 << 10;

/// The same on the calling thread, with `kGemmScratchBytes` of scratch. Sizes are 1 or more.
void gemmSerial(const Product& product, void* scratch);

/// Writes `b` as float32 panels, one block of `storedDepth` after another. A product then reads them from end
/// to end, and the prefetcher hides main memory; a jump every 16 KB would triple the time of a few rows.
void storePanels(void* to, const Matrix& b, int depth, int cols);
int storedDepth(int depth);

/// The same as `gemm`, bit for bit, for a few rows of float32 and a `stored` factor, of a depth of 4 or more.
/// It leaves the epilogue out. Gives false, and does nothing, if the product does not suit.
bool streamPanels(const Product& product);

/// Whether `gemm` would pack `b` into panels.
bool packsPanels(const Product& product);

/// How many elements on from the first lies the one numbered `index` in row-major order.
int offsetAt(int index, const Dims& shape, const Dims& strides);

}  // namespace smolder::kernels
