// Quantized tensors from the integers, scales and zero points that a model's file holds.
#pragma once

#include "graph/graph.h"

namespace smolder::graph {

struct CodeRange {
  int low;
  int high;
};

/// What a QuantizeLinear saturates to. `zeroPoint` may be missing.
CodeRange codeRangeOf(const Node& quantize, const Tensor& zeroPoint);

/// From int8 or uint8 codes `[N, K...]`. Scales and zero points are one number or `[N]`, or with a
/// `blockSize`, `[N, blocks]`. The zero points may be missing. Gives a missing tensor for anything else.
Tensor packRows(const Tensor& codes, const Tensor& scales, const Tensor& zeroPoints, int blockSize);

/// The `[K, N]` weight of a node with the attributes and inputs of MatMulNBits.
Tensor weightOfBits(const Node& node, const Tensor& bytes, const Tensor& scales, const Tensor& zeroPoints);

/// Numbers of 2, 4 or 8 bits along the last dim of uint8 `bytes`, lowest bits first, one to a byte.
Tensor unpackBits(const Tensor& bytes, int bits);

/// Whether two `[K, N]` weights can lie side by side in one.
bool canJoinColumns(const Tensor& a, const Tensor& b);
Tensor joinColumns(const Tensors& weights);

}  // namespace smolder::graph
