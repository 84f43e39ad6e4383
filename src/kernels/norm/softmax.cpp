#include "kernels/norm/softmax.h"

#include <algorithm>
#include <cstring>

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
    decltype(beginDecay(top)) halfway[kRun / kLanes<T>];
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

/// Rows up to this long cost less side by side than one at a time.
constexpr int kShortRow = 20;

/// Four short rows from `first`, one to a lane. Lanes past the `last` row repeat it.
SMOLDER_INLINE void softmaxOfFour(bool isLog, float* out, const float* x, int length, int first, int last) {
  const int a = first * length;
  const int b = std::min(first + 1, last) * length;
  const int c = std::min(first + 2, last) * length;
  const int d = std::min(first + 3, last) * length;
  F32 columns[kShortRow];
  F32 top = constant(-kInfinity);
  for (int i = 0; i < length; ++i) {
    columns[i] = F32{x[a + i], x[b + i], x[c + i], x[d + i]};
    top = fastMax(top, columns[i]);
  }
  F32 wholes = constant(-1.0F);
  F32 excess{};
  for (int i = 0; i < length; ++i) {
    const F32 gap = columns[i] - top;
    const F32 term = expNonPositive(gap);
    wholes += simd::floor(term);
    excess += term - simd::floor(term);
    columns[i] = isLog ? gap : term;
  }
  excess += wholes;
  const F32 total = isLog ? simd::log1p(excess) : excess + constant(1.0F);
  for (int i = 0; i < length; ++i) {
    const F32 y = isLog ? columns[i] - total : columns[i] / total;
    out[a + i] = y[0];
    out[b + i] = y[1];
    out[c + i] = y[2];
    out[d + i] = y[3];
  }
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
  if (length <= kShortRow && rows.dtype == DType::Float32) {
    const int last = rows.count - 1;
    return parallelFor((rows.count + 3) / 4, 20 * length + 20, [=](int begin, int end, int) {
      for (int group = begin; group < end; ++group)
        softmaxOfFour(isLog, static_cast<float*>(out), static_cast<const float*>(x), length, 4 * group, last);
    });
  }
  eachRow(rows, 9, [=]<class T>(int row) {
    if (isLog) return logSoftmax(rowOf<T>(out, row, length), rowOf<T>(x, row, length), length);
    scaledSoftmax(rowOf<T>(out, row, length), rowOf<T>(x, row, length), length, 1);
  });
}

void softmaxGradient(const Rows& rows, bool isLog, void* out, const void* y, const void* g) {
  const int length = rows.length;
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
