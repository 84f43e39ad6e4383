// Keys' cubic convolution filter.
#pragma once

namespace smolder::kernels {

/// The slope at distance 1. PyTorch follows OpenCV, except that it antialiases as Pillow does.
constexpr double kCubicSlope = -0.75;
constexpr double kAntialiasCubicSlope = -0.5;

/// The filter as a polynomial in the distance, lowest power first: below 1, or from 1 to 2.
struct CubicPiece {
  constexpr CubicPiece(double a, bool isNear)
      : powers{isNear ? 1 : -4 * a, isNear ? 0 : 8 * a, isNear ? -a - 3 : -5 * a, isNear ? a + 2 : a} {}

  constexpr double at(double x) const {
    return ((powers[3] * x + powers[2]) * x + powers[1]) * x + powers[0];
  }

  double powers[4];
};

}  // namespace smolder::kernels
