// Ops on boxes and images, as in torchvision and torch.nn.functional. A box is x1, y1, x2 and y2.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace smolder::ops {

/// The positions of at most `limit` boxes, best first, that overlap no better one which was kept.
Tensor nms(const Tensor& boxes, const Tensor& scores, double iouThreshold, int limit);
/// Each row of `boxes` starts with the number of its image. `isMax` is ONNX's mode, and has no gradient.
Tensor roiAlign(const Tensor& x, const Tensor& boxes, const Dims& size, double scale, int samplingRatio,
                bool isAligned, bool isMax);

/// The grid for `gridSample` of images of `shape`, under affine maps.
Tensor affineGrid(const Tensor& theta, const Dims& shape, bool alignsCorners);
/// The weight and the bias may be missing.
Tensor instanceNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);
Tensor pixelShuffle(const Tensor& x, int factor);
Tensor pixelUnshuffle(const Tensor& x, int factor);
/// `indices` are positions within the last `dims` dims of the result, whose sizes `size` may give.
Tensor maxUnpool(const Tensor& x, const Tensor& indices, int dims, const Dims& kernel, const Dims& stride,
                 const Dims& padding, const std::optional<Dims>& size);

}  // namespace smolder::ops
