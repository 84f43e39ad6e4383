// The product with the transpose of a matrix whose groups follow its lines, so that every step of the depth
// has its own scale. The scales are folded into the activations, anew for each group of columns.
#pragma once

#include "kernels/quant/product.h"

namespace smolder::kernels::quant {

inline bool isFoldable(const Scheme& scheme) {
  return scheme.isMatrix && (scheme.groupsPerLine() == 1 || scheme.blockSize % kCellSide == 0);
}

/// The depth is the storage's lines. Uses the threads.
void multiplyFolded(const Packed& weights, const Rows& rows, const Output& out);

}  // namespace smolder::kernels::quant
