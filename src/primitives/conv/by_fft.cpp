// Long one-dimensional filters, by overlap-save. A transform mixes all of a frame, as Winograd's method does
// a tile, so the same filters are refused, and outputs whose windows are far quieter than their frame are
// done again directly. Loudness is measured in chunks of a quarter of the filter.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/conv/spectra.h"
#include "kernels/conv/winograd_screen.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/fft/fft.h"
#include "primitives/conv/operands.h"
#include "primitives/map.h"
#include "primitives/quantized.h"
#include "primitives/reducing.h"
#include "primitives/views.h"
#include "tensor/derived.h"

namespace smolder::ops {
namespace {

constexpr int kLeastTaps = 128;
/// Beyond this, the sizes below could overflow.
constexpr int kMostTaps = 1 << 24;
constexpr int kChunksPerFilter = 4;
/// A frame's mean square may be this many times that of a window: its error is then as Winograd's may be.
constexpr double kMostEnergyRatio = 1e4;
/// Rough cycles for each point of a frame: in a transform, and in a product of spectra.
constexpr double kTransformCycles = 8;
constexpr double kProductCycles = 1;

/// Dense rows of `length`, which hold those of `rows` from `start` on, and zeros around them.
Tensor padRows(const Tensor& rows, int start, int length) {
  Tensor padded = Tensor::empty({rows.shape()[0], length}, DType::Float32);
  fill(padded, 0);
  const kernels::Span kept = kernels::stepsInside(-start, 1, length, rows.shape()[1]);
  fill(slicedView(padded, 1, kept.begin, kept.size()), slicedView(rows, 1, kept.begin - start, kept.size()));
  return padded;
}

/// [rows, count, length], of pieces that start `step` apart.
Tensor piecesOf(const Tensor& rows, int count, int length, int step) {
  return rows.view({{rows.shape()[0], count, length}, {rows.strides()[0], step, 1}, rows.layout().offset});
}

Tensor energiesOf(const Tensor& rows, int count, int chunk) {
  const Tensor chunks = piecesOf(rows, count, chunk, chunk);
  return rowMajor(totalsOf(Reduction::SumOfSquares, chunks, {chunks, Dims{2}}));
}

bool suitsTransform(const Tensor& filterRows, int taps) {
  for (int row = 0; row < filterRows.shape()[0]; ++row) {
    if (!kernels::areOrdinary(filterRows.data<float>() + row * filterRows.strides()[0], taps)) return false;
  }
  const Tensor energies = energiesOf(filterRows, kChunksPerFilter, ceilDiv(taps, kChunksPerFilter));
  return std::all_of(energies.data<double>(), energies.data<double>() + energies.size(),
                     [](double energy) { return energy > 0 && std::isfinite(energy); });
}

}  // namespace

Tensor correlateByFft(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window) {
  const Axis& axis = window.axes[2];
  const int taps = axis.kernel;
  if (taps < kLeastTaps || taps > kMostTaps || axis.stride > 1 || axis.dilation > 1 ||
      x.dtype() != DType::Float32 || !Window{{window.axes[0], window.axes[1]}}.isPointwise() ||
      window.product(&Axis::input) != axis.input || x.size() == 0 || filters.size() == 0)
    return {};
  const int batch = x.shape()[0];
  const int channels = x.shape()[1];
  const int inputs = filters.shape()[2];
  const int outputs = filters.shape()[0] * filters.shape()[1];
  const int chunk = taps / kChunksPerFilter;
  const int length = static_cast<int>(std::bit_ceil<unsigned>(taps + std::min(axis.output, taps) + chunk));
  const int hop = (length - taps + 1) / chunk * chunk;
  const int frames = ceilDiv(axis.output, hop);
  const double pairs = 1.0 * outputs * inputs;
  const double cycles = (kTransformCycles * (1.0 * batch * (channels + outputs) * frames + pairs) +
                         kProductCycles * batch * pairs * frames) *
                        length;
  const int productsPerCycle = filters.shape()[1] > kFewOutputs ? 16 : 5;
  if (2 * cycles > batch * pairs * axis.output * taps / productsPerCycle) return {};
  const Tensor filterRows = padRows(reshaped(decoded(filters), {outputs * inputs, taps}), 0, length);
  if (!suitsTransform(filterRows, taps)) return {};

  const kernels::fft::Plan plan(length, DType::Float32);
  const Ref<Storage> table = derivedForm(filters, {Form::FftTable, length}, plan.tableBytes(),
                                         [&](void* to) { plan.fillTable(to); });
  const int bins = length / 2 + 1;
  const auto transformed = [&](const Tensor& rows, bool isBackward) {
    Tensor out =
        Tensor::empty(rows.shape().with(rows.rank() - 1, isBackward ? length : 2 * bins), DType::Float32);
    const double factor = isBackward ? 1.0 / length : 1;
    kernels::fft::transformRows(plan, table->data(), {false, isBackward, {factor, factor}},
                                rows.size() / rows.shape().back(), rowMajor(rows).data(), out.data());
    return out;
  };
  const int chunksPerFrame = ceilDiv(length, chunk);
  const int chunks = checkedSize(int64_t{frames - 1} * (hop / chunk) + chunksPerFrame);
  const Tensor signal = padRows(reshaped(x, {batch * channels, axis.input}), axis.padding,
                                checkedSize(int64_t{chunks} * chunk));
  const Tensor signalSpectra = transformed(piecesOf(signal, frames, length, hop), false);
  const Tensor filterSpectra = transformed(filterRows, false);
  const Tensor sums = Tensor::empty({batch * outputs, frames, 2 * bins}, DType::Float32);
  fill(sums, 0);
  kernels::correlateSpectra({sums.data<float>(), signalSpectra.data<float>(), filterSpectra.data<float>(),
                             batch, filters.shape()[0], inputs, filters.shape()[1], frames, bins});
  const Tensor whole =
      reshaped(slicedView(transformed(sums, true), 2, 0, hop), {batch, outputs, 1, 1, frames * hop});
  const Tensor y = slicedView(whole, 4, 0, axis.output);

  // The windows of the outputs of one chunk all cover the three chunks after it.
  const Tensor energies = energiesOf(signal, chunks, chunk);
  const auto isSpoiled = [&](int image, int at) {
    for (int row = image * channels; row < (image + 1) * channels; ++row) {
      const double* energy = energies.data<double>() + row * chunks;
      double frame = 0;
      for (int i = 0; i < chunksPerFrame; ++i) frame += energy[at - at % (hop / chunk) + i];
      const double own = (energy[at + 1] + energy[at + 2] + energy[at + 3]) / 3;
      if (!(frame / chunksPerFrame <= kMostEnergyRatio * own && std::isfinite(frame))) return true;
    }
    return false;
  };
  const Tensor volume = reshaped(signal, {batch, channels, 1, 1, chunks * chunk});
  const int count = ceilDiv(axis.output, chunk);
  for (int image = 0; image < batch; ++image) {
    for (int first = 0, end = 0; first < count; first = ++end) {
      while (end < count && isSpoiled(image, end)) ++end;
      if (end == first) continue;
      const int size = std::min(end * chunk, axis.output) - first * chunk;
      const auto part = [&](const Tensor& all, int span) {
        return slicedView(slicedView(all, 0, image, 1), 4, first * chunk, span);
      };
      fill(part(y, size), correlateInTime(part(volume, size + taps - 1), filters, {},
                                          {{{}, {}, {size + taps - 1, size, taps}}}));
    }
  }
  return bias ? map2(kernels::kAdd, DType::Float32, y, reshaped(bias, {outputs, 1, 1, 1})) : y;
}

}  // namespace smolder::ops
