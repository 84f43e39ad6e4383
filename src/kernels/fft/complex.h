// Vectors of complex numbers, with real and imaginary parts in separate arrays.
#pragma once

#include "simd/simd.h"

namespace smolder::kernels::fft {

template <class T>
struct Complex {
  simd::Vec<T> re, im;

  SMOLDER_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  SMOLDER_INLINE Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  SMOLDER_INLINE Complex operator*(Complex other) const {
    return {re * other.re - im * other.im, simd::madd(re, other.im, im * other.re)};
  }
  /// `this + rotated(other)` and `this - rotated(other)`, where rotating multiplies by minus i.
  SMOLDER_INLINE Complex plusRotated(Complex other) const { return {re + other.im, im - other.re}; }
  SMOLDER_INLINE Complex minusRotated(Complex other) const { return {re - other.im, im + other.re}; }
};

/// Each array has room for `kSlack` elements past its end, so whole vectors can be stored.
template <class T>
struct Planes {
  T* re;
  T* im;

  SMOLDER_INLINE Planes operator+(int offset) const { return {re + offset, im + offset}; }
  SMOLDER_INLINE Complex<T> load(int at) const { return {simd::load(re + at), simd::load(im + at)}; }
  SMOLDER_INLINE Complex<T> splat(int at) const { return {simd::splat(re[at]), simd::splat(im[at])}; }
  SMOLDER_INLINE void store(int at, Complex<T> value) const {
    simd::store(re + at, value.re);
    simd::store(im + at, value.im);
  }
  /// A forward transform of swapped parts is the backward one, swapped.
  Planes swapped() const { return {im, re}; }
};

constexpr int kSlack = 16;

}  // namespace smolder::kernels::fft
