// Kernels that work along one dim of a dense block.
#pragma once

#include "kernels/reduce/reduce.h"

namespace smolder::kernels {

/// A dense block as [outer, length, inner].
struct Along {
  int outer;
  int length;
  int inner;
};

/// Running totals. Sums and products are of float32, float64 or int64; the others also of int32 and uint64.
void scan(Reduction reduction, DType dtype, const Along& along, void* out, const void* in);

/// The first position along the dim that holds the value of `targets`, [outer, inner]. NaN matches NaN.
void findFirst(DType dtype, const Along& along, int32_t* out, const void* in, const void* targets);

}  // namespace smolder::kernels
