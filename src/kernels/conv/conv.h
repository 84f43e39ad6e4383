// Convolutions as matrix products. The windows of a few pixels at a time are gathered into rows, in the order
// [depth, height, width, channel], and multiplied by the weights.
#pragma once

#include "kernels/gemm/tiles.h"
#include "kernels/window.h"
#include "runtime/function_ref.h"

namespace smolder::kernels {

/// An image of the batch, and a position along each axis.
struct Pixel {
  int image;
  int at[kAxes];
};

/// `in` is dense and channels-last, and the channels of `out` lie side by side. No size is 0.
struct Convolution {
  Window window;
  int batch;
  int groups;
  /// Of one group.
  int inChannels;
  int outChannels;
  /// float32 or float64.
  DType dtype;
  const void* in;
  /// `dtype`, or int8 codes, whose padding is then `paddingCode`.
  DType inType;
  uint8_t paddingCode;
  /// Whether `in` holds only zeros past what the windows read.
  bool endsInZeros;
  /// The result; for the weights' gradient, the cotangent.
  void* out;
  /// From one image of `out` to the next, and from pixel to pixel along each axis.
  int imageStride;
  Pitches outStrides;
  /// Whether all pixels of `out` are evenly spaced.
  bool isOutEven;
  /// May be null, and is if `out` is not even.
  const Epilogue* epilogue;

  int inPitch() const { return groups * inChannels; }
  int outPitch() const { return outStrides.of[2]; }
  int pixels() const { return batch * window.product(&Axis::output); }
  int rowLength() const { return window.product(&Axis::kernel) * inChannels; }
  /// The elements of one group's weights as panels.
  int64_t panelsSize() const { return int64_t{rowLength()} * roundUp(outChannels, kPanelCols); }

  /// Of the output pixels, which are numbered in row-major order.
  Pixel pixelAt(int index) const;
  int outOffset(const Pixel& pixel) const {
    return pixel.image * imageStride + pixel.at[0] * outStrides.of[0] + pixel.at[1] * outStrides.of[1] +
           pixel.at[2] * outStrides.of[2];
  }
};

/// The numbers of some output pixels. With no `list`, they are the first `count`.
struct PixelList {
  const int* list;
  int count;
};

/// `panels` has each group's weights from `packPanels`. `bias` may be null.
void convolve(const Convolution& conv, const void* panels, const void* bias, PixelList pixels);

/// Writes the results of some rows, all `outChannels` of each.
using RowProduct = FunctionRef<void(const Matrix& rows, int count, const Target& out, int thread)>;

/// For one group, whose weights only `multiply` knows.
void convolveWith(const Convolution& conv, int group, RowProduct multiply);

/// The weights' gradient is summed in this many parts, for the caller to add up. It depends on the shapes
/// alone.
int gradientParts(const Convolution& conv);

/// Writes [parts, groups * outChannels, rowLength]. The cotangent is dense.
void weightGradient(const Convolution& conv, void* gradient);

}  // namespace smolder::kernels
