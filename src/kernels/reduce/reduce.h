// The reduction driver. Each tile is folded in its compute dtype, and the tiles' results are combined in a
// total of 64 bits for sums and products, so that error does not grow with length.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// The totals of `Any` and `All` are bytes that are zero for false. `NanMax` and `NanMin` pass over NaN, and
/// are only for what widens to float32.
enum class Reduction : uint8_t { Sum, SumOfSquares, Product, Max, Min, NanMax, NanMin, Any, All };

/// The dtype of the totals of a reduction of `dtype`.
DType totalType(Reduction reduction, DType dtype);

/// `totals` is dense over the kept dims, and has stride 0 on the reduced ones. It is overwritten.
void reduce(Reduction reduction, const Dims& shape, const Strided& totals, int totalCount,
            const Strided& input);

}  // namespace smolder::kernels
