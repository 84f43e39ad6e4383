#include "kernels/window.h"

#include "runtime/parallel.h"

namespace smolder::kernels {

Span partOf(int count, int index, int parts) {
  return {static_cast<int>(int64_t{count} * index / parts),
          static_cast<int>(int64_t{count} * (index + 1) / parts)};
}

int evenBlock(int count, int most, int unit, int tasks) {
  int blocks = ceilDiv(count, std::max(most, unit));
  while (blocks * tasks < 4 * threadCount() && blocks * tasks % threadCount() != 0) ++blocks;
  return roundUp(ceilDiv(count, blocks), unit);
}

Span stepsInside(int first, int step, int count, int size) {
  const auto stepsTo = [=](int position) {
    return step == 1 ? position - first : ceilDiv(position - first, step);
  };
  const int end = std::clamp(stepsTo(size), 0, count);
  return {std::clamp(stepsTo(0), 0, end), end};
}

Axis::Reach Axis::edgeReach(int position) const {
  if (kernel == 0) {
    const auto first = static_cast<int>(int64_t{position} * input / output);
    return {first, static_cast<int>((int64_t{position + 1} * input + output - 1) / output) - first};
  }
  const int first = position * stride - padding;

  const Span taps = stepsInside(first, dilation, kernel, input);
  return {first + taps.begin * dilation, taps.size()};
}

Dims Window::each(int Axis::* field) const { return {axes[0].*field, axes[1].*field, axes[2].*field}; }

bool Window::isPointwise() const {
  return std::all_of(axes, axes + kAxes, [](const Axis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
  });
}

[[gnu::noinline]] Pitches densePitches(const Dims& sizes, int unit) {
  return {{sizes[1] * sizes[2] * unit, sizes[2] * unit, unit}};
}

void listOffsets(int* offsets, const Dims& sizes, const Pitches& pitches) {
  for (int d = 0; d < sizes[0]; ++d) {
    for (int h = 0; h < sizes[1]; ++h) {
      const int row = d * pitches.of[0] + h * pitches.of[1];
      for (int w = 0; w < sizes[2]; ++w) *offsets++ = row + w * pitches.of[2];
    }
  }
}

Pitches scaled(const Pitches& pitches, const Window& window, int Axis::* field) {
  Pitches steps = pitches;
  for (int a = 0; a < kAxes; ++a) steps.of[a] *= window.axes[a].*field;
  return steps;
}

}  // namespace smolder::kernels
