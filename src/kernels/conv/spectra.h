// The step between the transforms of a convolution by FFT.
#pragma once

namespace smolder::kernels {

/// A spectrum is `bins` pairs of a real and an imaginary part.
struct Spectra {
  /// [batch, groups, outputs, frames]
  float* sums;
  /// [batch, groups, inputs, frames]
  const float* signals;
  /// [groups, outputs, inputs]
  const float* filters;
  int batch;
  int groups;
  int inputs;
  int outputs;
  int frames;
  int bins;
};

/// Adds each signal times the conjugate of each of its filters to the sums.
void correlateSpectra(const Spectra& spectra);

}  // namespace smolder::kernels
