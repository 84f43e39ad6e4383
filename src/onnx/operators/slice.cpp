// Operators that cut tensors, join them or pad them.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// The dims of `x` that a list of `count` settings is for: those in `axes`, or else the leading ones.
Dims chosenAxes(const Tensor& x, const std::optional<Dims>& axes, size_t count) {
  const Dims dims = axes.value_or(Dims::upTo(static_cast<int>(count)));
  requireCount("axes", dims.size(), static_cast<int>(count));
  requireRank(x, dims.size(), kMaxRank);
  return normalizeDims(dims, x.rank());
}

Tensor sliceAxes(Call& c) {
  const Tensor& x = c[0];
  const std::vector<double> starts = c.numbers("starts", 1);
  const std::vector<double> ends = c.numbers("ends", 2);
  const Dims axes = chosenAxes(x, c.dims("axes", 3), starts.size());
  const Dims steps = c.optional(4) ? dimsOf(c[4]) : Dims::filled(axes.size(), 1);
  requireCount("ends", ends.size(), axes.size());
  requireCount("steps", steps.size(), axes.size());
  if (steps.contains(0)) fail(Fault::Argument, "steps {} must not have a 0", steps);
  double ranges[kMaxRank][3];
  for (auto& [start, end, step] : ranges) start = end = NAN, step = 1;
  for (int i = 0; i < axes.size(); ++i) {
    auto& [start, end, step] = ranges[axes[i]];
    // Unlike in NumPy, a backward slice from before the front takes the first element.
    start = std::max<double>(starts[i], -x.shape()[axes[i]]);
    end = ends[i];
    step = steps[i];
  }
  return slice(x, Numbers(ranges[0], 3 * x.rank()));
}

Tensor splitAxis(Call& c) {
  const int axis = axisOf(c, 0);
  const int count = atLeast(1, c.outputCount(), "the number of outputs");
  std::vector<double> sizes = c.numbers("split", 1);
  if (sizes.empty()) {
    requireCount("the list of outputs", count, c.integer("num_outputs", count));
    int left = c[0].shape()[axis];
    const int size = ceilDiv(left, count);
    sizes = std::vector<double>(count);
    for (double& piece : sizes) {
      piece = std::min(size, left);
      left -= std::min(size, left);
    }
  }
  requireCount("split", sizes.size(), count);
  return c.outputs(split(c[0], sizes, axis));
}

Tensor tile(Call& c) {
  const Dims counts = dimsOf(c[1]);
  requireCount("repeats", counts.size(), c[0].rank());
  return repeat(c[0], counts);
}

/// Reflects or wraps any number of times, where the core's `pad` does so once.
Tensor padPeriodically(const Tensor& x, int dim, double before, double after, PadMode mode) {
  const int size = x.shape()[dim];
  const Tensor positions = arange(-before, size + after, 1, DType::Int32);
  if (mode == PadMode::Circular) return indexSelect(x, dim, ops::remainder(positions, size));
  const Tensor phase = ops::remainder(positions, std::max(2.0 * size - 2, 1.0));
  return indexSelect(x, dim, sub(size - 1, ops::abs(sub(phase, size - 1))));
}

/// `pads` has the amounts before each of `axes`, and then those after.
Tensor padAxes(const Tensor& input, const Dims& axes, Numbers pads, PadMode mode, const Tensor& value) {
  // With the dims in the order of memory, the result lies as the input does.
  const Dims order = input.layout().memoryOrder();
  const Dims places = inverted(order);
  Tensor x = permute(input, order);
  double amounts[kMaxRank][2] = {};
  for (int i = 0; i < axes.size(); ++i) {
    const int dim = places[axes[i]];
    auto& [before, after] = amounts[dim];
    before = clampedToInt(pads[i]);
    after = clampedToInt(pads[axes.size() + i]);
    if (mode == PadMode::Constant) {
      // A crop may go on into what the other end adds.
      const double size = x.shape()[dim];
      if (std::min(before, after) >= -size) continue;
      after += before + size;
      before = -size;
      continue;
    }
    // What is cropped is not reflected or repeated.
    x = padDim(x, dim, static_cast<int>(std::min(before, 0.0)), static_cast<int>(std::min(after, 0.0)));
    before = std::max(before, 0.0);
    after = std::max(after, 0.0);
    if (mode == PadMode::Replicate || x.shape()[dim] == 0 || std::max(before, after) < x.shape()[dim])
      continue;
    x = padPeriodically(x, dim, before, after, mode);
    before = after = 0;
  }
  const Numbers pairs(amounts[0], 2 * x.rank());
  Tensor y = pad(x, pairs, mode, value);
  // The core takes the value as a plain number.
  if (value && isTracked(value)) y = where(pad(zeros(x.shape(), DType::Bool), pairs, mode, 1.0), value, y);
  return permute(y, places);
}

Tensor padOperator(Call& c) {
  const std::vector<double> pads = c.numbers("pads", 1);
  const Dims given = c.optional(3) ? dimsOf(c[3]) : Dims::upTo(c[0].rank());
  requireCount("pads", pads.size(), 2 * given.size());
  const auto mode = c.choice<PadMode>("mode");
  Tensor value;
  if (mode == PadMode::Constant)
    value = c.optional(2) && c[2].size() > 0 ? reshape(c[2], {}) : c.number("value", 0);
  return padAxes(c[0], chosenAxes(c[0], given, given.size()), pads, mode, value);
}

Tensor centerCropPad(Call& c) {
  const Tensor& x = c[0];
  const Dims sizes = dimsOf(c[1]);
  const Dims axes = chosenAxes(x, c.dims("axes", 2), sizes.size());
  double pads[2 * kMaxRank];
  for (int i = 0; i < axes.size(); ++i) {
    const int growth = checkedSize(sizes[i]) - x.shape()[axes[i]];
    const int before = growth / 2;
    pads[i] = before;
    pads[axes.size() + i] = growth - before;
  }
  return padAxes(x, axes, pads, PadMode::Constant, {});
}

SMOLDER_OPERATORS(kSlices) = {
    {"Slice", sliceAxes, "starts ends axes", kSameRank},
    {"Split", splitAxis, "axis split num_outputs", kSameRank},
    {"Concat", [](Call& c) { return catWithRoom(c.inputs(), c.integer("axis")); }, "axis", kSameRank},
    {"Tile", tile, "", kSameRank},
    {"Pad", padOperator, "mode=constant|reflect|edge|wrap pads value", kSameRank},
    {"CenterCropPad", centerCropPad, "axes", kSameRank},
};

}  // namespace
}  // namespace smolder::onnx
