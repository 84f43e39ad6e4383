// What the convolution, its transposes and their methods share.
#pragma once

#include "kernels/conv/conv.h"
#include "primitives/correlate.h"

namespace smolder::ops {

/// With no more outputs to a group than this, a matrix product would leave half of its lanes idle.
constexpr int kFewOutputs = 4;

void fillWithBias(const Tensor& volume, const Tensor& bias);

/// A channels-last input and an output, as the kernels take them.
struct ConvOperands {
  /// The channels of `y` lie side by side. `x` gives only its shape here.
  ConvOperands(const Tensor& x, const Tensor& y, int groups, const Window& window);

  /// Sets the input. If it has to be copied, or `mustPad`, the copy holds the padding.
  void read(const Tensor& x, bool mustPad = false, int paddingCode = 0);

  kernels::Convolution conv;
  Tensor input;
};

/// Writes a view `y` whose channels lie side by side. The first two dims of `filters` together count its
/// channels. With a hook, `y` is dense.
void correlateInto(const Tensor& y, const Tensor& x, const Tensor& filters, const Tensor& bias, int groups,
                   const Window& window, ResultHook* hook = nullptr, const kernels::Grid& grid = {});

/// `correlate`, by any method but the FFT.
Tensor correlateInTime(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window,
                       ResultHook* hook = nullptr, const kernels::Grid& grid = {});

/// Nothing unless the filters are long enough for it to pay, and ordinary.
Tensor correlateByFft(const Tensor& x, const Tensor& filters, const Tensor& bias, const Window& window);

}  // namespace smolder::ops
