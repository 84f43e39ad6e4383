#include "kernels/conv/stencil_tile.h"

#include "kernels/copy.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Staged floats to aim for: a planar tile stays in L1, and one with channels, whose halo weighs more, in L2.
constexpr int kPlanarFloats = 4 << 10;
constexpr int kChannelFloats = 24 << 10;
/// Rows shorter than this are not cut while anything else can be.
constexpr int kLongRow = 512;

/// Writes `count` floats, at least four; the last vector overlaps the one before.
template <class Write>
SMOLDER_INLINE void forVectors(int count, Write write) {
  for (int i = 0; i < count - 4; i += 4) write(i);
  write(count - 4);
}

}  // namespace

SMOLDER_SETUP StencilTiles::StencilTiles(const Window& window, int channels)
    : window_(window), channels_(channels), sizes_(window.each(&Axis::output)) {
  const Axis& width = window.axes[2];
  step_ = channels == 1 ? width.stride : 1;
  phases_ = std::min(step_, width.extent(1));
  // A side is halved only while it is longer than its halo, so that little is staged twice.
  const auto cut = [&](int a, int least) {
    const Axis& axis = window.axes[a];
    least = std::max(least, axis.extent(1) / axis.stride * 4 - 4);
    while (sizes_[a] > least && stagedSize() > (channels == 1 ? kPlanarFloats : kChannelFloats))
      sizes_[a] = ceilDiv(sizes_[a], 2);
  };
  cut(0, 1);
  cut(1, channels == 1 ? 7 : 1);
  cut(2, channels == 1 ? kLongRow : 7);
  isStaged_ = step_ > 1;
  for (int a = 0; a < kAxes; ++a) {
    counts_[a] = ceilDiv(window.axes[a].output, sizes_[a]);
    isStaged_ = isStaged_ || window.axes[a].isPadded();
  }
  phaseLength_ = ceilDiv(extent(2), step_);
  pitches_ = densePitches(
      isStaged_ ? Dims{extent(0), extent(1), phases_ * phaseLength_} : window.each(&Axis::input), channels);
}

[[gnu::noinline]] double StencilTiles::stagedSize() const {
  return 1.0 * extent(0) * extent(1) * phases_ * ceilDiv(extent(2), step_) * channels_;
}

SMOLDER_SETUP Dims StencilTiles::origin(int tile) const {
  Dims first = sizes_;
  for (int a = kAxes - 1; a >= 0; tile /= counts_[a--])
    first[a] = std::min(tile % counts_[a] * sizes_[a], window_.axes[a].output - sizes_[a]);
  return first;
}

Pitches StencilTiles::outputSteps() const {
  Pitches steps = scaled(pitches_, window_, &Axis::stride);
  steps.of[2] /= step_;
  return steps;
}

SMOLDER_SETUP void StencilTiles::listTaps(int* offsets) const {
  Pitches steps = scaled(pitches_, window_, &Axis::dilation);
  steps.of[2] = 0;
  listOffsets(offsets, window_.each(&Axis::kernel), steps);
  const Axis& width = window_.axes[2];
  for (int tap = 0, taps = window_.product(&Axis::kernel); tap < taps; ++tap) {
    const int column = tap % width.kernel * width.dilation;
    offsets[tap] += (column % step_ * phaseLength_ + column / step_) * channels_;
  }
}

SMOLDER_SETUP StencilTiles::Source StencilTiles::sourceAt(const Dims& origin) const {
  Source source{};
  for (int a = 0; a < kAxes; ++a) {
    const Axis& axis = window_.axes[a];
    source.firstColumn = origin[a] * axis.stride - axis.padding;
    source.offset = source.offset * axis.input + source.firstColumn;
    source.inside[a] = stepsInside(source.firstColumn, 1, extent(a), axis.input);
    source.touchesPadding |= source.inside[a].size() < extent(a);
  }
  return source;
}

void StencilTiles::writePadding(float* staged, float value, const Source& source) const {
  const auto [depths, rows, columns] = source.inside;
  const int length = pitches_.of[1];
  for (int d = 0; d < extent(0); ++d) {
    for (int row = 0; row < extent(1); ++row, staged += length) {
      // Rows that are sorted are short, and are simply filled. What spills over is staged again later.
      const bool isInside = channels_ > 1 && depths.contains(d) && rows.contains(row);
      for (int i = 0; i < length; i += 4) {
        if (isInside && i >= columns.begin * channels_) i = std::max(i, columns.end * channels_);
        store(staged + i, splat(value));
      }
    }
  }
}

void StencilTiles::stage(float* staged, const float* image, const Source& source) const {
  const auto [depths, rows, columns] = source.inside;
  const int rowPitch = window_.axes[2].input * channels_;
  const int stagedPitch = pitches_.of[1];
  for (int d = depths.begin; d < depths.end; ++d) {
    float* to = staged + d * pitches_.of[0] + rows.begin * stagedPitch;
    const float* from =
        image + (source.offset * channels_ + (d * window_.axes[1].input + rows.begin) * rowPitch);
    if (phases_ == 2 && step_ == 2 && columns.size() >= 8) {
      // Both phases in one pass. An odd column at the end is left over.
      const int pairs = columns.size() / 2;
      float* first = to + columns.begin % 2 * phaseLength_ + columns.begin / 2;
      float* second = to + (columns.begin + 1) % 2 * phaseLength_ + (columns.begin + 1) / 2;
      from += columns.begin;
      for (int row = rows.size(); row > 0; --row) {
        forVectors(pairs, [&](int i) {
          const F32 a = load(from + 2 * i);
          const F32 b = load(from + 2 * i + 4);
          store(first + i, shuffle<0, 2, 4, 6>(a, b));
          store(second + i, shuffle<1, 3, 5, 7>(a, b));
        });
        if (columns.size() % 2 != 0) first[pairs] = from[2 * pairs];
        first += stagedPitch;
        second += stagedPitch;
        from += rowPitch;
      }
      continue;
    }
    for (int phase = 0; phase < phases_; ++phase) {
      const Span kept = stepsInside(phase - columns.begin, step_, phaseLength_, columns.size());
      const auto bytes = [](const float* floats) {
        return reinterpret_cast<char*>(const_cast<float*>(floats));
      };
      copyPlane({bytes(to + (phase * phaseLength_ + kept.begin) * channels_), stagedPitch, 1},
                {bytes(from + (phase + kept.begin * step_) * channels_), rowPitch, step_}, rows.size(),
                kept.size() * channels_, sizeof(float));
    }
  }
}

}  // namespace smolder::kernels
