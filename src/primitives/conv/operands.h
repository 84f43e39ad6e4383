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
  /// If `x` has to be copied, or `mustPad`, the copy holds the padding. The channels of `y` lie side by side.
  ConvOperands(const Tensor& x, const Tensor& y, int groups, const Window& window, bool mustPad = false,
               int paddingCode = 0);

  kernels::Convolution conv;
  Tensor input;
};

/// Writes a view `y` whose channels lie side by side. The first two dims of `filters` together count its
/// channels. With a hook, `y` is dense.
void correlateInto(const Tensor& y, const Tensor& x, const Tensor& filters, const Tensor& bias, int groups,
                   const Window& window, const Tensor& source, ResultHook* hook);

}  // namespace smolder::ops
