// Stockham's algorithm, which needs no reordering. A pass of radix r sees `run` interleaved signals of
// `r * groups` elements, and leaves `r * run` of `groups`:
//
//   out[q + run * (r * p + k)] = w^(p k) * sum over j of in[q + run * (p + groups * j)] * exp(-2 pi i j k /
//   r)
//
// where w is the root of unity of `r * groups`. Vectors lie along q. In the first pass `run` is 1, so for
// radix 4 they lie along p instead.
#include "kernels/fft/passes.h"

#include <algorithm>
#include <utility>

namespace smolder::kernels::fft {
namespace {

using namespace simd;

/// Past this, Bluestein's algorithm is faster.
constexpr int kMostRadix = 61;

/// Radix 4 first, so that runs fill a vector soon. 0 if there is no small factor.
[[gnu::noinline]] int radixOf(int length) {
  if (length % 4 == 0) return 4;
  for (int radix = 5; radix <= kMostRadix; radix += 2)
    if (length % radix == 0 && radix % 3 != 0) return radix;
  return length % 3 == 0 ? 3 : length % 2 == 0 ? 2 : 0;
}

/// `exp(-2 pi i * turn / whole)`. The angle is cut down to an eighth of a circle in integers, where nine
/// terms of each Taylor series are exact to a double's last bit.
[[gnu::noinline]] std::pair<double, double> rootOf(uint64_t turn, uint64_t whole) {
  turn = 4 * (turn % whole);
  const uint64_t quarters = (turn + whole / 2) / whole;
  const double angle = 1.5707963267948966 * static_cast<int64_t>(turn - quarters * whole) / whole;
  double cosine = 1, sine = 1;
  for (int n = 16; n > 0; n -= 2) {
    cosine = 1 - cosine * (angle * angle / (n * (n - 1)));
    sine = 1 - sine * (angle * angle / (n * (n + 1)));
  }
  std::pair<double, double> root = {cosine, -sine * angle};
  for (uint64_t quarter = 0; quarter < quarters; ++quarter) root = {root.second, -root.first};
  return root;
}

/// The transform of `radix` values in place. `Radix` is the same number, or 0 for any odd one.
template <class T, int Radix>
SMOLDER_INLINE void butterfly(Complex<T>* x, int radix, const Complex<T>* roots) {
  if constexpr (Radix == 2) {
    x[1] = std::exchange(x[0], x[0] + x[1]) - x[1];
  } else if constexpr (Radix == 4) {
    const Complex<T> evenSum = x[0] + x[2], evenGap = x[0] - x[2], oddSum = x[1] + x[3], oddGap = x[1] - x[3];
    x[0] = evenSum + oddSum;
    x[1] = evenGap.plusRotated(oddGap);
    x[2] = evenSum - oddSum;
    x[3] = evenGap.minusRotated(oddGap);
  } else {
    // Inputs j and r - j meet the same cosine and opposite sines, and so do outputs k and r - k.
    constexpr int kRoom = (Radix > 0 ? Radix : kMostRadix) / 2 + 1;
    constexpr int kUnrolled = Radix > 0 ? Radix / 2 : 1;
    Complex<T> sums[kRoom], gaps[kRoom];
    const Complex<T> first = x[0];
#pragma unroll kUnrolled
    for (int j = 1; j <= radix / 2; ++j) {
      sums[j] = x[j] + x[radix - j];
      gaps[j] = x[j] - x[radix - j];
      x[0] = x[0] + sums[j];
    }
#pragma unroll kUnrolled
    for (int k = 1; k <= radix / 2; ++k) {
      Complex<T> even = first, odd = {};
#pragma unroll kUnrolled
      for (int j = 1, turn = k; j <= radix / 2; ++j, turn += turn + k < radix ? k : k - radix) {
        const auto [cosine, minusSine] = roots[turn];
        even = {madd(cosine, sums[j].re, even.re), madd(cosine, sums[j].im, even.im)};
        odd = {madd(minusSine, gaps[j].re, odd.re), madd(minusSine, gaps[j].im, odd.im)};
      }
      x[k] = even.minusRotated(odd);
      x[radix - k] = even.plusRotated(odd);
    }
  }
}

/// A pass's part of the table is the roots of its radix, then `w^(p k)` at `(k - 1) * groups + p`.
template <class T, int Radix>
[[gnu::noinline]] void pass(Planes<T> in, Planes<T> out, Planes<T> table, int anyRadix, int groups, int run) {
  constexpr int kRoom = Radix > 0 ? Radix : kMostRadix;
  constexpr int kUnrolled = Radix > 0 ? Radix : 1;
  const int radix = Radix > 0 ? Radix : anyRadix;
  Complex<T> roots[kRoom], twiddles[kRoom], x[kRoom];
#pragma unroll kUnrolled
  for (int k = 0; k < radix; ++k) roots[k] = table.splat(k);
  // A run's last vector backs up to end with it. A run shorter than a vector spills onto later ones.
  const int last = std::max(run - kLanes<T>, 0);
  for (int p = 0; p < groups; ++p) {
#pragma unroll kUnrolled
    for (int k = 0; k < radix; ++k)
      if (k > 0) twiddles[k] = table.splat(radix + (k - 1) * groups + p);
    for (int q = 0;; q = std::min(q + kLanes<T>, last)) {
#pragma unroll kUnrolled
      for (int j = 0; j < radix; ++j) x[j] = in.load(q + run * (p + groups * j));
      butterfly<T, Radix>(x, radix, roots);
#pragma unroll kUnrolled
      for (int k = 0; k < radix; ++k) out.store(q + run * (radix * p + k), k > 0 ? x[k] * twiddles[k] : x[k]);
      if (q == last) break;
    }
  }
}

void firstPassOfFour(Planes<float> in, Planes<float> out, Planes<float> table, int groups) {
  for (int p = 0; p < groups; p += 4) {
    Complex<float> x[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) x[j] = in.load(p + groups * j);
    butterfly<float, 4>(x, 4, nullptr);
#pragma unroll
    for (int k = 1; k < 4; ++k) x[k] = x[k] * table.load(4 + (k - 1) * groups + p);
    transpose4x4(x[0].re, x[1].re, x[2].re, x[3].re);
    transpose4x4(x[0].im, x[1].im, x[2].im, x[3].im);
#pragma unroll
    for (int k = 0; k < 4; ++k) out.store(4 * (p + k), x[k]);
  }
}

template <class T>
void anyPass(Planes<T> in, Planes<T> out, Planes<T> table, int radix, int groups, int run) {
  if constexpr (sizeof(T) == 4) {
    if (radix == 4 && run == 1) return firstPassOfFour(in, out, table, groups);
    if (radix == 3) return pass<T, 3>(in, out, table, radix, groups, run);
    if (radix == 5) return pass<T, 5>(in, out, table, radix, groups, run);
  }
  (radix == 4 ? pass<T, 4> : radix == 2 ? pass<T, 2> : pass<T, 0>)(in, out, table, radix, groups, run);
}

}  // namespace

bool isSmooth(int length) {
  while (length > 1 && radixOf(length) != 0) length /= radixOf(length);
  return length == 1;
}

template <class T>
[[gnu::noinline]] void setRoot(Planes<T> table, int at, uint64_t turn, uint64_t whole) {
  const auto [re, im] = rootOf(turn, whole);
  table.re[at] = re;
  table.im[at] = im;
}

int tableLength(int length) {
  int total = length;
  for (; length > 1; length /= radixOf(length)) total += radixOf(length);
  return total;
}

template <class T>
void fillTable(Planes<T> table, int length) {
  for (int at = 0; length > 1; length /= radixOf(length)) {
    const int radix = radixOf(length);
    for (int k = 0; k < radix; ++k) setRoot(table, at++, k, radix);
    for (int k = 1; k < radix; ++k)
      for (int p = 0; p < length / radix; ++p) setRoot(table, at++, p * k, length);
  }
}

template <class T>
void transform(Planes<T>& data, Planes<T>& spare, int length, Planes<T> table) {
  for (int run = 1; length > 1;) {
    const int radix = radixOf(length);
    length /= radix;
    anyPass(data, spare, table, radix, length, run);
    std::swap(data, spare);
    table = table + (radix + (radix - 1) * length);
    run *= radix;
  }
}

template void setRoot(Planes<float>, int, uint64_t, uint64_t);
template void setRoot(Planes<double>, int, uint64_t, uint64_t);
template void fillTable(Planes<float>, int);
template void fillTable(Planes<double>, int);
template void transform(Planes<float>&, Planes<float>&, int, Planes<float>);
template void transform(Planes<double>&, Planes<double>&, int, Planes<double>);

}  // namespace smolder::kernels::fft
