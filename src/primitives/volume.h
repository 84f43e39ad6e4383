// A volume is a tensor of shape [batch, channels, depth, height, width].
#pragma once

#include "kernels/window.h"
#include "tensor/tensor.h"

namespace smolder::ops {

using kernels::Axis;
using kernels::kAxes;
using kernels::Window;

/// The shape of a volume with other spatial sizes.
inline Dims resized(const Tensor& volume, const Dims& sizes) { return volume.shape().slice(0, 2) + sizes; }

inline Dims channelsLast() { return {0, 2, 3, 4, 1}; }

/// Whether a volume's channels lie side by side, and fill a vector.
inline bool isChannelsLast(const Tensor& volume) {
  return volume.shape()[1] >= 4 && volume.strides()[1] == 1;
}

}  // namespace smolder::ops
