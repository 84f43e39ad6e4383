// What the ops over one, two or three spatial dims share. Each checks its arguments, and then works on a
// volume: a view of shape [batch, channels, depth, height, width].
#pragma once

#include "kernels/resample/axis_map.h"
#include "primitives/volume.h"

namespace smolder::ops {

/// The sizes of a tensor's last `dims` dims, with 1 in front up to three.
Dims spatialSizes(const Tensor& x, int dims);

/// Refuses all but [batch, channels, ...] and [channels, ...] with `dims` spatial dims, none of them empty.
Tensor toVolume(const Tensor& x, int dims);

/// A result in the rank of the op's input `x`.
Tensor fromVolume(const Tensor& volume, const Tensor& x, int dims);

/// A setting given once or for each of `dims` dims, none below `least`, with `unused` in front up to three.
Dims perAxis(const Dims& given, int dims, const char* name, int least, int unused);

/// Whether `padding` is given as {before, after} for each dim in turn, rather than as one amount for both.
inline bool isPairs(const Dims& padding, int dims) { return padding.size() == 2 * dims; }

/// A window over `sizes`, with its outputs not yet counted.
Window windowOver(const Dims& sizes, const Dims& kernel, int dims, const Dims& stride, const Dims& padding,
                  const Dims& dilation);

/// `roundsUp` keeps a last window that overhangs, if it starts before the padding at the end.
void countOutputs(Window& window, bool roundsUp);

/// A dense volume as kernels see it: [images, depth, height, width, channels]. Unless it is channels-last,
/// each channel is an image.
struct Images {
  explicit Images(const Tensor& volume);

  /// A new volume in the same order.
  Tensor empty(const Dims& sizes, DType dtype) const;

  Dims order;
  Tensor dense;
  int count;
  int channels;
};

/// float32 if that holds every value of `dtype`, and otherwise float64.
DType exactFloat(DType dtype);

/// Applies one map to each axis of a float32 or float64 volume.
Tensor mapAxes(const Tensor& volume, const kernels::AxisMap* maps);

}  // namespace smolder::ops
