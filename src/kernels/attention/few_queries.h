// Attention of a few queries, as in decoding, over a cache that is not dense float32 for each head. Memory
// sets the pace, so the cache is read once and in the order in which it lies, and is converted a chunk at a
// time.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"

namespace smolder::kernels {

/// One head of an operand.
Matrix matrixAt(const Strided& operand, const Dims& heads, int head);

/// Whether this is the better way, for few rows.
bool readsInChunks(const Attention& attention);

void attendInChunks(const Attention& attention, const Strided& out);

}  // namespace smolder::kernels
