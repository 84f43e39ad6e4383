// Small constants are part of a graph: they are compared by their elements, and saved with the nodes.
// Large ones are weights.
#pragma once

#include <string_view>

#include "tensor/tensor.h"

namespace smolder::graph {

constexpr int kMostSmallElements = 64;

/// The bytes of a tensor that is small, row-major and not quantized. Nothing for any other.
std::optional<std::string_view> smallBytes(const Tensor& tensor);

bool isSameSmallTensor(const Tensor& a, const Tensor& b);

}  // namespace smolder::graph
