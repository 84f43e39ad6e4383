// An even length n is done as a complex transform Z of m = n / 2 pairs. With A = Z[k] + conj(Z[m - k]) and
// B = Z[k] - conj(Z[m - k]), bin k is (A - i w^k B) / 2. The same mixing, on conjugates, undoes it.
//
// A length with a large prime factor goes by Bluestein's algorithm: since 2 j k = j^2 + k^2 - (k - j)^2, the
// transform is a convolution with a chirp, which transforms of a smooth length work out.
#include "kernels/fft/fft.h"

#include <cstring>
#include <utility>

#include "kernels/fft/passes.h"
#include "runtime/allocator.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace smolder::kernels::fft {
namespace {

using namespace simd;

template <class T>
Planes<T> take(T*& next, int length) {
  const Planes<T> planes = {next, next + length + kSlack};
  next = planes.im + length + kSlack;
  return planes;
}

bool hasChirp(const Plan& plan) { return plan.smooth != plan.inner; }

template <class T>
struct Tables {
  [[gnu::noinline]] Tables(const Plan& plan, const void* memory) {
    T* next = static_cast<T*>(const_cast<void*>(memory));
    passes = take(next, tableLength(plan.smooth));
    roots = take(next, plan.inner);
    chirp = take(next, plan.inner);
    filter = take(next, plan.smooth);
  }

  /// The last two are there only for Bluestein's algorithm.
  Planes<T> passes, roots, chirp, filter;
};

template <class T>
[[gnu::noinline]] void clear(Planes<T> planes, int count) {
  std::memset(planes.re, 0, count * sizeof(T));
  std::memset(planes.im, 0, count * sizeof(T));
}

template <class T>
[[gnu::noinline]] void multiply(Planes<T> data, Planes<T> factors, int count) {
  for (int k = 0; k < count; k += kLanes<T>) data.store(k, data.load(k) * factors.load(k));
}

template <class T>
void fillTables(const Plan& plan, void* memory) {
  const Tables<T> tables(plan, memory);
  const auto [length, dtype, inner, smooth] = plan;
  fillTable(tables.passes, smooth);
  if (inner < length)
    for (int k = 0; k <= inner; ++k) setRoot(tables.roots, k, k, length);
  if (!hasChirp(plan)) return;

  const Scratch<T> room(2 * uint64_t{1} * (smooth + kSlack));
  T* next = room.data();
  Planes<T> filter = tables.filter, spare = take(next, smooth);
  for (int k = 0; k < inner; ++k) {
    setRoot(tables.chirp, k, uint64_t{1} * k * k, 2 * inner);
    const int mirror = (smooth - k) % smooth;
    filter.re[k] = filter.re[mirror] = tables.chirp.re[k] / smooth;
    filter.im[k] = filter.im[mirror] = -tables.chirp.im[k] / smooth;
  }
  transform(filter, spare, smooth, tables.passes);
  std::memmove(tables.filter.re, filter.re, 2 * (smooth + kSlack) * sizeof(T));
}

/// The complex transform of length `inner`, with the result in `data`.
template <class T>
[[gnu::noinline]] void transformAny(const Plan& plan, const Tables<T>& tables, Planes<T>& data,
                                    Planes<T>& spare) {
  if (!hasChirp(plan)) return transform(data, spare, plan.inner, tables.passes);
  multiply(data, tables.chirp, plan.inner);
  clear(data + plan.inner, plan.smooth - plan.inner);
  for (const bool isFiltering : {true, false}) {
    transform(data, spare, plan.smooth, tables.passes);
    if (isFiltering) multiply(data, tables.filter, plan.smooth);
    data = data.swapped();
  }
  multiply(data, tables.chirp, plan.inner);
}

/// From pairs to planes, with the imaginary parts times `sign`.
template <class T>
[[gnu::noinline]] void split(Planes<T> to, const T* pairs, int count, T sign) {
  for (int k = 0; k < count; k += kLanes<T>) {
    const Vec<T> a = load(pairs + 2 * k), b = load(pairs + 2 * k + kLanes<T>);
    if constexpr (sizeof(T) == 4) {
      to.store(k, {shuffle<0, 2, 4, 6>(a, b), sign * shuffle<1, 3, 5, 7>(a, b)});
    } else {
      to.store(k, {shuffle<0, 2>(a, b), sign * shuffle<1, 3>(a, b)});
    }
  }
}

/// From planes to pairs, with a factor on each part.
template <class T>
[[gnu::noinline]] void join(T* pairs, Planes<T> from, int count, T reFactor, T imFactor) {
  int k = 0;
  if constexpr (sizeof(T) == 4) {
    for (; k + 4 <= count; k += 4) {
      const F32 re = reFactor * load(from.re + k), im = imFactor * load(from.im + k);
      store(pairs + 2 * k, shuffle<0, 4, 1, 5>(re, im));
      store(pairs + 2 * k + 4, shuffle<2, 6, 3, 7>(re, im));
    }
  }
  for (; k < count; ++k) {
    pairs[2 * k] = reFactor * from.re[k];
    pairs[2 * k + 1] = imFactor * from.im[k];
  }
}

template <class T>
SMOLDER_INLINE Vec<T> loadBackward(const T* first) {
  const Vec<T> values = load(first - (kLanes<T> - 1));
  if constexpr (sizeof(T) == 4) {
    return shuffle<3, 2, 1, 0>(values, values);
  } else {
    return shuffle<1, 0>(values, values);
  }
}

/// `A - i w^k B` for k below `half`, from the `half + 1` elements of `from`.
template <class T>
[[gnu::noinline]] void mix(Planes<T> to, Planes<T> from, Planes<T> roots, int half) {
  for (int k = 0; k < half; k += kLanes<T>) {
    const Complex<T> z = from.load(k);
    const Complex<T> mirror = {loadBackward(from.re + half - k), -loadBackward(from.im + half - k)};
    to.store(k, (z + mirror).plusRotated((z - mirror) * roots.load(k)));
  }
}

template <class T>
void forwardRow(const Plan& plan, const Tables<T>& tables, Weights weights, const T* in, T* out,
                Planes<T> data, Planes<T> spare) {
  const int half = plan.length / 2;
  const bool isEven = plan.inner == half;
  if (isEven) {
    split(data, in, half, T{1});
  } else {
    clear(data, plan.length);
    std::memcpy(data.re, in, plan.length * sizeof(T));
  }
  transformAny(plan, tables, data, spare);
  const T re = data.re[0], im = isEven ? data.im[0] : 0;
  if (isEven) {
    mix(spare, data, tables.roots, half);
    join<T>(out, spare, half, weights.others / 2, weights.others / 2);
    out[2 * half] = (re - im) * weights.ends;
    out[2 * half + 1] = 0;
  } else {
    join<T>(out, data, half + 1, weights.others, weights.others);
  }
  out[0] = (re + im) * weights.ends;
  out[1] = 0;
}

/// The conjugate of the forward transform of the conjugate.
template <class T>
void backwardRow(const Plan& plan, const Tables<T>& tables, Weights weights, const T* in, T* out,
                 Planes<T> data, Planes<T> spare) {
  const int half = plan.length / 2;
  const bool isEven = plan.inner == half;
  const T ratio = weights.ends / weights.others;
  split(data, in, half + 1, T{-1});
  data.re[0] *= ratio;
  data.im[0] = 0;
  if (isEven) {
    data.re[half] *= ratio;
    data.im[half] = 0;
    mix(spare, data, tables.roots, half);
    transformAny(plan, tables, spare, data);
    return join<T>(out, spare, half, weights.others, -weights.others);
  }
  // Only real parts are wanted, so a bin counts twice in place of its mirror image.
  data.re[0] /= 2;
  clear(data + (half + 1), half);
  transformAny(plan, tables, data, spare);
  const T factor = 2 * weights.others;
  for (int k = 0; k < plan.length; k += kLanes<T>)
    storeFirst(out + k, factor * load(data.re + k), plan.length - k);
}

template <class T>
void transformAll(const Plan& plan, const void* table, const Transform& how, int rows, const void* in,
                  void* out) {
  const Tables<T> tables(plan, table);
  const int pairs = how.isComplex ? plan.length : plan.length / 2 * 2 + 2;
  const uint64_t perThread = 4 * uint64_t{1} * (plan.smooth + kSlack) + kSlack;
  const uint64_t total = perThread * (rows == 1 ? 1 : threadCount());
  const Scratch<T> room(total);
  // Unused lanes would be slow if they held subnormals.
  std::memset(room.data(), 0, total * sizeof(T));
  parallelFor(rows, 100 + int64_t{12} * plan.smooth, [&](int begin, int end, int thread) {
    T* next = &room[perThread * thread + kSlack];
    const Planes<T> data = take(next, plan.smooth), spare = take(next, plan.smooth);
    for (int row = begin; row < end; ++row) {
      const T* from = static_cast<const T*>(in) + row * (how.isBackward ? pairs : plan.length);
      T* to = static_cast<T*>(out) + row * (how.isBackward ? plan.length : pairs);
      if (!how.isComplex) {
        (how.isBackward ? backwardRow<T> : forwardRow<T>)(plan, tables, how.weights, from, to, data, spare);
        continue;
      }
      const T sign = how.isBackward ? -1 : 1;
      Planes<T> result = data, other = spare;
      split(result, from, plan.inner, sign);
      transformAny(plan, tables, result, other);
      join<T>(to, result, plan.inner, how.weights.others, sign * how.weights.others);
    }
  });
}

}  // namespace

Plan::Plan(int length, DType dtype)
    : length(length), dtype(dtype), inner(length % 2 == 0 ? length / 2 : length), smooth(inner) {
  // Its tables alone would fill the heap, and sizes below could overflow.
  if (inner > 1 << 28) fail(Fault::OutOfMemory, "there is no room for a transform of length {}", length);
  if (isSmooth(inner)) return;
  // The least of 4, 5, 6 and 8 times a power of two that holds the convolution.
  int unit = 1;
  while (8 * unit < 2 * inner) unit *= 2;
  smooth = unit * (5 * unit >= 2 * inner ? 5 : 6 * unit >= 2 * inner ? 6 : 8);
}

uint64_t Plan::tableBytes() const {
  const uint64_t length =
      uint64_t{4} * kSlack + tableLength(smooth) + inner + (hasChirp(*this) ? inner + smooth : 0);
  return 2 * length * itemSize(dtype);
}

void Plan::fillTable(void* table) const {
  std::memset(table, 0, tableBytes());
  (dtype == DType::Float32 ? fillTables<float> : fillTables<double>)(*this, table);
}

void transformRows(const Plan& plan, const void* table, const Transform& how, int rows, const void* in,
                   void* out) {
  const auto run = plan.dtype == DType::Float32 ? transformAll<float> : transformAll<double>;
  run(plan, table, how, rows, in, out);
}

}  // namespace smolder::kernels::fft
