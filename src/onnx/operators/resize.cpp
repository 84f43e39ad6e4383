// Resize and Upsample. Every mode is separable: each axis is mapped by a table of taps.
//
// Coordinates are worked out in float32, as ONNX Runtime and PyTorch do, since that decides near ties.
#include "kernels/resample/cubic.h"
#include "onnx/operators/support.h"
#include "ops/resample/resample.h"
#include "ops/spatial.h"

namespace smolder::onnx {
namespace {

/// The number is how far the filter reaches.
enum class Mode : uint8_t { Nearest, Linear, Cubic };
enum class Rounding : uint8_t { PreferFloor, PreferCeil, Floor, Ceil };
enum class AspectPolicy : uint8_t { Stretch, NotLarger, NotSmaller };
enum class Coordinates : uint8_t {
  HalfPixel,
  HalfPixelSymmetric,
  PyTorchHalfPixel,
  AlignCorners,
  Asymmetric,
  TfHalfPixel,
  TfCropAndResize,
};

struct ResizedAxis {
  /// Where an output lies in the input.
  float source(int position) const {
    const auto x = static_cast<float>(position);
    const auto last = static_cast<float>(input - 1);
    const auto lastOutput = static_cast<float>(output - 1);
    const float centered = (x + 0.5F) / scale - 0.5F;
    switch (coordinates) {
      case Coordinates::HalfPixel: return centered;
      case Coordinates::HalfPixelSymmetric: return (last + 1 - (lastOutput + 1) / scale) / 2 + centered;
      case Coordinates::PyTorchHalfPixel: return output > 1 ? centered : 0;
      case Coordinates::AlignCorners: return output > 1 ? x * last / lastOutput : 0;
      case Coordinates::Asymmetric: return x / scale;
      case Coordinates::TfHalfPixel: return (x + 0.5F) / scale;
      default:
        return output > 1 ? start * last + x * (end - start) * last / lastOutput : (start + end) * last / 2;
    }
  }

  bool crops() const { return coordinates == Coordinates::TfCropAndResize; }
  bool isIdentity() const { return input == output && scale == 1 && start == 0 && end == 1; }

  /// The nearest position that the input has. NaN gives 0.
  int clamped(double position) const {
    return position > 0 ? static_cast<int>(std::min(position, input - 1.0)) : 0;
  }

  Coordinates coordinates;
  int input;
  int output;
  float scale = 1;
  /// The part of the input that `TfCropAndResize` shows.
  float start = 0;
  float end = 1;
};

double nearest(double x, Rounding rounding) {
  switch (rounding) {
    case Rounding::PreferFloor: return std::ceil(x - 0.5);
    case Rounding::PreferCeil: return std::floor(x + 0.5);
    case Rounding::Floor: return std::floor(x);
    default: return std::ceil(x);
  }
}

Tensor resizeNearest(const Call& c, const Tensor& x, int dim, const ResizedAxis& axis) {
  // Versions before 11 leave the rounding open. This is ONNX Runtime's.
  const Rounding rounding = c.version() >= 11 ? c.choice<Rounding>("nearest_mode")
                            : axis.scale < 1  ? Rounding::Ceil
                                              : Rounding::Floor;
  const Tensor positions = Tensor::empty({axis.output, 1}, DType::Int32);
  auto* position = positions.data<int32_t>();
  for (int i = 0; i < axis.output; ++i) position[i] = axis.clamped(nearest(axis.source(i), rounding));
  // The table's kernel moves many rows at once, which repays its set-up only if there are many.
  constexpr int kLeastRows = 16;
  if (x.dtype() != DType::Float32 || x.size() / axis.input < kLeastRows)
    return takeAlong(x, dim, flatten(positions));
  return resampleDim(x, dim, positions, full(positions.shape(), 1.0, DType::Float64));
}

Tensor resizeSmoothly(const Call& c, const Tensor& x, int dim, const ResizedAxis& axis, Mode mode) {
  const double slope = c.number("cubic_coeff_a", kernels::kCubicSlope);
  const kernels::CubicPiece pieces[] = {{slope, true}, {slope, false}};
  const bool excludesOutside = c.flag("exclude_outside");
  // Antialiasing stretches the filter over all the inputs that an output covers.
  const double squeeze = c.flag("antialias") ? std::min<double>(axis.scale, 1) : 1;
  const int radius = clampedToInt(std::ceil(static_cast<int>(mode) / squeeze));
  const int taps = checkedSize(int64_t{2} * radius);
  const Tensor positions = Tensor::empty({axis.output, taps}, DType::Int32);
  const Tensor weights = Tensor::empty(positions.shape(), DType::Float64);
  auto* position = positions.data<int32_t>();
  auto* weight = weights.data<double>();
  for (int i = 0; i < axis.output; ++i, position += taps, weight += taps) {
    const double center = axis.source(i);
    double total = 0;
    for (int tap = 0; tap < taps; ++tap) {
      const double at = std::floor(center) + (tap + 1 - radius);
      const double distance = std::abs(at - center) * squeeze;
      position[tap] = axis.clamped(at);
      const bool isOut = !(distance < static_cast<int>(mode)) || (excludesOutside && position[tap] != at);
      weight[tap] = isOut                  ? 0
                    : mode == Mode::Linear ? 1 - distance
                                           : pieces[distance < 1 ? 0 : 1].at(distance);
      total += weight[tap];
    }
    for (int tap = 0; total != 0 && total != 1 && tap < taps; ++tap) weight[tap] /= total;
  }
  return resampleDim(x, dim, positions, weights);
}

/// Fills the outputs that lie outside the input.
Tensor extrapolated(const Call& c, const Tensor& y, int dim, const ResizedAxis& axis) {
  const Tensor isOutside = Tensor::empty({axis.output}, DType::Bool);
  for (int i = 0; i < axis.output; ++i)
    isOutside.data<bool>()[i] = axis.source(i) < 0 || axis.source(i) > static_cast<float>(axis.input - 1);
  const Tensor value = full({}, c.number("extrapolation_value", 0), DType::Float32);
  return where(along(isOutside, dim, y.rank()), cast(value, y.dtype()), y);
}

using ResizedAxes = std::array<ResizedAxis, kMaxRank>;

/// An input that is left out and an empty one mean the same.
ResizedAxes resizedAxes(const Call& c) {
  const Tensor& x = c[0];
  const bool isOld = c.version() < 11 || c.node.is("Upsample");
  const auto coordinates =
      isOld ? Coordinates::Asymmetric : c.choice<Coordinates>("coordinate_transformation_mode");
  ResizedAxes axes;
  for (int dim = 0; dim < x.rank(); ++dim) axes[dim] = {coordinates, x.shape()[dim], x.shape()[dim]};
  requireRank(x, 1, kMaxRank);
  const Dims dims = c.has("axes") ? normalizeDims(c.dims("axes"), x.rank()) : Dims::upTo(x.rank());
  const Dims sizes = c.optional(3) ? dimsOf(c[3]) : Dims();
  const std::vector<double> scales = c.numbers("scales", isOld ? 1 : 2);
  const std::vector<double> roi = axes[0].crops() ? numbersOf(c[1]) : std::vector<double>();
  requireCount("either scales or sizes", scales.empty() ? sizes.size() : scales.size(), dims.size());
  if (axes[0].crops()) requireCount("roi", roi.size(), 2 * dims.size());

  const auto policy =
      scales.empty() ? c.choice<AspectPolicy>("keep_aspect_ratio_policy") : AspectPolicy::Stretch;
  float common = NAN;
  for (int i = 0; i < dims.size(); ++i) {
    ResizedAxis& axis = axes[dims[i]];
    const auto input = static_cast<float>(axis.input);
    if (scales.empty()) {
      axis.output = checkedSize(sizes[i]);
      if (axis.output != axis.input) axis.scale = static_cast<float>(axis.output) / input;
    } else {
      if (!(scales[i] > 0)) fail(Fault::Argument, "a scale must be above 0, but is {}", scales[i]);
      axis.scale = static_cast<float>(scales[i]);
      if (axis.scale != 1) axis.output = clampedToInt(axis.scale * input);
    }
    if (i == 0 || (policy == AspectPolicy::NotLarger) == (axis.scale < common)) common = axis.scale;
    if (roi.empty()) continue;
    axis.start = static_cast<float>(roi[i]);
    axis.end = static_cast<float>(roi[dims.size() + i]);
  }
  for (int i = 0; policy != AspectPolicy::Stretch && i < dims.size(); ++i) {
    ResizedAxis& axis = axes[dims[i]];
    axis.scale = common;
    axis.output = clampedToInt(std::floor(common * static_cast<float>(axis.input) + 0.5F));
  }
  return axes;
}

/// Integers are rounded, and held to their range.
Tensor inDType(const Tensor& y, DType dtype) {
  if (isFloat(dtype) || y.dtype() == dtype) return cast(y, dtype);
  const double span = std::ldexp(1, 8 * itemSize(dtype));
  const double lowest = isUnsigned(dtype) ? 0 : -span / 2;
  return cast(clamp(ops::round(y), lowest, lowest + span - 1), dtype);
}

Tensor resize(Call& c) {
  const Tensor& x = c[0];
  const ResizedAxes axes = resizedAxes(c);
  Dims shape = x.shape();
  for (int dim = 0; dim < x.rank(); ++dim) shape[dim] = axes[dim].output;
  if (elementCount(shape) == 0) return zeros(shape, x.dtype());
  if (x.size() == 0) fail(Fault::Shape, "the empty shape {} cannot be resized to {}", x.shape(), shape);
  // "bilinear" is an old name for "linear".
  const auto mode = c.choice("mode") > 2 ? Mode::Linear : c.choice<Mode>("mode");
  Tensor y = mode == Mode::Nearest ? x : cast(x, exactFloat(x.dtype()));
  // The innermost axis is the slowest to map, so it is done where the tensor is smallest.
  const Dims order = x.layout().memoryOrder();
  for (const bool isShrinking : {true, false}) {
    for (const int dim : isShrinking ? order : reversed(order)) {
      const ResizedAxis& axis = axes[dim];
      if (axis.isIdentity() || isShrinking != (axis.output < axis.input)) continue;
      y = mode == Mode::Nearest ? resizeNearest(c, y, dim, axis) : resizeSmoothly(c, y, dim, axis, mode);
    }
  }
  for (int dim = 0; dim < x.rank(); ++dim)
    if (axes[dim].crops() && !axes[dim].isIdentity()) y = extrapolated(c, y, dim, axes[dim]);
  return inDType(y, x.dtype());
}

SMOLDER_OPERATORS(kResizes) = {
    {"Upsample", resize, "mode=nearest|linear|cubic|bilinear scales", kSameRank},
    {"Resize", resize,
     "mode=nearest|linear|cubic antialias axes "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|"
     "pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize cubic_coeff_a "
     "exclude_outside extrapolation_value keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     kSameRank},
};

}  // namespace
}  // namespace smolder::onnx
