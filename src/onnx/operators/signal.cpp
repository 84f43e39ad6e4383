// Fourier transforms, and the windows and mel filters that go with them.
#include "ops/fft/signal.h"

#include <numbers>

#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// The last dim of `x` holds a real number, or a complex one.
Tensor transform(const Tensor& x, std::optional<int> length, int axis, bool isOneSided, bool isInverse) {
  const int parts = x.shape().back();
  if (parts != 1 && parts != 2) fail(Fault::Shape, "the last dim of shape {} must be 1 or 2", x.shape());
  if (isOneSided && !isInverse) {
    if (parts == 2) fail(Fault::Shape, "a onesided transform needs a real signal, with a last dim of 1");
    return rfft(select(x, -1, 0), length, axis);
  }
  const Tensor complex = padDim(x, x.rank() - 1, 0, 2 - parts);
  return isOneSided ? unsqueeze(irfft(complex, length, axis), -1)
                    : fourier(complex, length, axis, true, isInverse);
}

Tensor dft(Call& c) {
  const int axis = checkedAxis(c[0], clampedToInt(c.scalar(2, c.number("axis", c.version() < 20 ? 1 : -2))));
  const auto length = c.optional(1) ? clampedToInt(c.scalar(1)) : std::optional<int>();
  return transform(c[0], length, axis, c.flag("onesided"), c.flag("inverse"));
}

Tensor shortTimeTransform(Call& c) {
  // PyTorch's exporter leaves out the last dim of a real signal.
  const Tensor signal = widen(c[0].rank() == 2 ? unsqueeze(c[0], 2) : c[0]);
  requireRank(signal, 3, 3, "the signal");
  const Tensor& window = c.optional(2);
  const int length = clampedToInt(c.scalar(3, window ? window.size() : signal.shape()[1]));
  Tensor frames = unfold(signal, 1, length, clampedToInt(c.scalar(1)));
  if (window) {
    requireShape(window, {length}, "the window");
    frames = mul(frames, window);
  }
  return likeInput(c, transform(transpose(frames), {}, 2, c.flag("onesided", true), false));
}

Tensor asOutputType(const Call& c, const Tensor& x) {
  return cast(x, dtypeAttribute(c, "output_datatype", DType::Float32));
}

/// a0 - a1 cos(t) + a2 cos(2t), over one turn.
Tensor cosineWindow(const Call& c, double a0, double a1, double a2) {
  const double size = c.scalar(0);
  const double period = c.flag("periodic", true) ? size : size - 1;
  const Tensor cosine = ops::cos(mul(arange(0, size, 1, DType::Float64), 2 * std::numbers::pi / period));
  return asOutputType(c, add(mul(sub(mul(cosine, 2 * a2), a1), cosine), a0 - a2));
}

Tensor hammingWindow(Call& c) {
  const bool isOld = c.version() < 29;
  return cosineWindow(c, c.number("alpha", isOld ? 25.0 / 46 : 0.54),
                      c.number("beta", isOld ? 21.0 / 46 : 0.46), 0);
}

/// Unlike in `melFilterBank`, the corners of the triangles are whole bins.
Tensor melWeightMatrix(Call& c) {
  const int mels = checkedSize(clampedToInt(c.scalar(0)));
  const double length = c.scalar(1);
  // Mels are a multiple of this logarithm, and the factor cancels.
  const double low = std::log1p(c.scalar(3) / 700);
  const double step = (std::log1p(c.scalar(4) / 700) - low) / (mels + 2.0);
  const Tensor hertz = mul(ops::expm1(add(mul(arange(0, mels + 2.0, 1, DType::Float64), step), low)), 700.0);
  const Tensor corners = divFloor(mul(hertz, length + 1), c.scalar(2));
  const Tensor center = narrow(corners, 0, 1, mels);
  const Tensor offsets = sub(along(arange(0, std::floor(length / 2) + 1, 1, DType::Float64), 0, 2), center);
  const Tensor foot = where(lt(offsets, 0.0), narrow(corners, 0, 0, mels), narrow(corners, 0, 2, mels));
  const Tensor slope = sub(1.0, ops::div(ops::abs(offsets), maximum(ops::abs(sub(foot, center)), 1.0)));
  return asOutputType(c, maximum(slope, 0.0));
}

SMOLDER_OPERATORS(kSignals) = {
    {"DFT", dft, "axis inverse onesided", kSameRank},
    {"STFT", shortTimeTransform, "onesided", kKeepsDType},
    {"HannWindow", [](Call& c) { return cosineWindow(c, 0.5, 0.5, 0); }, "output_datatype periodic", 0, 1,
     checkDTypes},
    {"HammingWindow", hammingWindow, "alpha beta output_datatype periodic", 0, 1, checkDTypes},
    {"BlackmanWindow", [](Call& c) { return cosineWindow(c, 0.42, 0.5, 0.08); }, "output_datatype periodic",
     0, 1, checkDTypes},
    {"MelWeightMatrix", melWeightMatrix, "output_datatype", 0, 1, checkDTypes},
};

}  // namespace
}  // namespace smolder::onnx
