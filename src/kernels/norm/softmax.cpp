#include "kernels/norm/softmax.h"

#include <cstring>

#include "kernels/norm/short_rows.h"
#include "kernels/row_loops.h"
#include "simd/logarithm.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// In every lane. NaN is passed over: it spoils the sum of exponentials anyway.
template <class T>
SMOLDER_INLINE Vec<T> largest(const T* x, int length) {
  constexpr int kWidth = kLanes<T>;
  const Vec<T> lowest = splat<T>(-kInfinity);
  Vec<T> top = lowest;
  int i = 0;
  for (; i <= length - 4 * kWidth; i += 4 * kWidth) {
    top = fastMax(top, fastMax(fastMax(load(x + i), load(x + i + kWidth)),
                               fastMax(load(x + i + 2 * kWidth), load(x + i + 3 * kWidth))));
  }
  eachVector<T>(i, length, [&](auto at) SMOLDER_BODY { top = fastMax(top, at.padded(at(x), lowest)); });
  if constexpr (kWidth == 2) {
    return fastMax(top, shuffle<1, 0>(top, top));
  } else {
    top = fastMax(top, shuffle<2, 3, 0, 1>(top, top));
    return fastMax(top, shuffle<1, 0, 3, 2>(top, top));
  }
}

/// exp(x - top), summed. With the largest value taken off, no term overflows and the sum is at least 1.
template <class T>
struct Exponentials {
  /// Keeps its digits where the largest term is nearly the whole sum, as in a small loss.
  double logOfSum() const { return simd::log1p(splat(excess))[0]; }

  T top;
  /// The sum less 1.
  double excess;
};

/// Writes the terms to `out`. With none, terms of 1 are summed apart, so that they swamp no small ones.
template <class T>
[[gnu::noinline]] Exponentials<T> exponentiate(T* out, const T* x, int length) {
  const Vec<T> top = largest(x, length);
  double wholes = 0;
  double excess = 0;
  eachRun(length, [&](int begin, int end) SMOLDER_BODY {
    // Two short loops run faster than one long one: see kernels/elementwise/staged_op.h.
    Vec<T> halfway[kRun / kLanes<T>];
    auto* next = halfway;
    for (int i = begin; i < end; i += kLanes<T>) *next++ = beginDecay(load(x + i) - top);
    next = halfway;
    Vec<T> terms{};
    Vec<T> ones{};
    eachVector<T>(begin, end, [&](auto at) SMOLDER_BODY {
      Vec<T> term = at.padded(finishDecay(*next++));
      if (out != nullptr) {
        at.store(out, term);
      } else {
        const Vec<T> whole = simd::floor(term);
        ones += whole;
        term -= whole;
      }
      terms += term;
    });
    wholes += totalOf(ones);
    excess += totalOf(terms);
  });
  return {top[0], (wholes - 1) + excess};
}

template <class T>
[[gnu::noinline]] void scaledSoftmax(T* out, const T* x, int length, double scale) {
  const T factor = scale / (1 + exponentiate(out, x, length).excess);
  eachVector<T>(0, length, [&](auto at) SMOLDER_BODY { at.store(out, at(out) * factor); });
}

template <class T>
void logSoftmax(T* out, const T* x, int length) {
  const Exponentials<T> terms = exponentiate<T>(nullptr, x, length);
  const T logOfSum = terms.logOfSum();
  eachVector<T>(0, length, [&](auto at) SMOLDER_BODY { at.store(out, (at(x) - terms.top) - logOfSum); });
}

template <class T>
void backward(bool isLog, T* out, const T* y, const T* g, int length) {
  if (isLog) {
    const T total = sumRow<T>(length, [&](auto at) SMOLDER_BODY { return at(g); });
    eachVector<T>(0, length,
                  [&](auto at) SMOLDER_BODY { at.store(out, at(g) - expNonPositive(at(y)) * total); });
  } else {
    const T mean = sumRow<T>(length, [&](auto at) SMOLDER_BODY { return at(g) * at(y); });
    eachVector<T>(0, length, [&](auto at) SMOLDER_BODY { at.store(out, at(y) * (at(g) - mean)); });
  }
}

}  // namespace

void softmax(const Rows& rows, bool isLog, void* out, const void* x) {
  const int length = rows.length;
  if (hasShortRows(rows)) return shortSoftmax(rows, isLog, out, x);
  eachRow(rows, 9, [=]<class T>(int row) {
    if (isLog) return logSoftmax(rowOf<T>(out, row, length), rowOf<T>(x, row, length), length);
    scaledSoftmax(rowOf<T>(out, row, length), rowOf<T>(x, row, length), length, 1);
  });
}

void softmaxGradient(const Rows& rows, bool isLog, void* out, const void* y, const void* g) {
  const int length = rows.length;
  if (hasShortRows(rows, kShortGradientRow)) return shortSoftmaxGradient(rows, isLog, out, y, g);
  eachRow(rows, isLog ? 10 : 4, [=]<class T>(int row) {
    backward(isLog, rowOf<T>(out, row, length), rowOf<T>(y, row, length), rowOf<T>(g, row, length), length);
  });
}

int readClasses(int32_t* classes, const int64_t* targets, int count, int classCount, int ignored) {
  for (int i = 0; i < count; ++i) {
    if (targets[i] != ignored && (targets[i] < 0 || targets[i] >= classCount)) return i;
    classes[i] = targets[i] == ignored ? kIgnoredClass : static_cast<int32_t>(targets[i]);
  }
  return -1;
}

void classLosses(const Rows& rows, void* losses, const void* x, const int32_t* classes) {
  const int length = rows.length;
  if (hasShortRows(rows)) return shortClassLosses(rows, losses, x, classes);
  eachRow(rows, 8, [=]<class T>(int row) {
    T& loss = static_cast<T*>(losses)[row];
    loss = 0;
    if (classes[row] == kIgnoredClass) return;
    const T* logits = rowOf<T>(x, row, length);
    const Exponentials<T> terms = exponentiate<T>(nullptr, logits, length);
    loss = (terms.top - logits[classes[row]]) + terms.logOfSum();
  });
}

void classLossesGradient(const Rows& rows, void* out, const void* x, const int32_t* classes, const void* g) {
  const int length = rows.length;
  if (hasShortRows(rows)) return shortClassLossesGradient(rows, out, x, classes, g);
  eachRow(rows, 9, [=]<class T>(int row) {
    T* gradient = rowOf<T>(out, row, length);
    if (classes[row] == kIgnoredClass) {
      std::memset(gradient, 0, length * sizeof(T));
    } else {
      const T scale = static_cast<const T*>(g)[row];
      scaledSoftmax(gradient, rowOf<T>(x, row, length), length, scale);
      gradient[classes[row]] -= scale;
    }
  });
}

}  // namespace smolder::kernels
