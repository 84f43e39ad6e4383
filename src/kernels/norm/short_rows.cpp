#include "kernels/norm/short_rows.h"

#include <algorithm>

#include "runtime/dims.h"
#include "runtime/parallel.h"
#include "simd/logarithm.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Four rows from `first`. Lanes past the last row repeat it.
class FourRows {
 public:
  SMOLDER_INLINE FourRows(const Rows& rows, int first)
      : a_(first * rows.length),
        b_(std::min(first + 1, rows.count - 1) * rows.length),
        c_(std::min(first + 2, rows.count - 1) * rows.length),
        d_(std::min(first + 3, rows.count - 1) * rows.length) {}

  SMOLDER_INLINE F32 read(const void* data, int column) const {
    const float* x = static_cast<const float*>(data) + column;
    return F32{x[a_], x[b_], x[c_], x[d_]};
  }

  /// The repeats go first, so that they need not hold their row's values.
  SMOLDER_INLINE void write(void* data, int column, F32 values) const {
    float* to = static_cast<float*>(data) + column;
    to[d_] = values[3];
    to[c_] = values[2];
    to[b_] = values[1];
    to[a_] = values[0];
  }

 private:
  int a_, b_, c_, d_;
};

enum class Result : uint8_t { Softmax, LogSoftmax, Losses, LossesGradient };

void normalize(const Rows& shape, Result result, void* out, const void* x, const int32_t* classes = nullptr,
               const void* g = nullptr) {
  parallelFor(ceilDiv(shape.count, 4), 20 * shape.length + 20, [=](int begin, int end, int) {
    const Rows rows = shape;
    const bool isLog = result == Result::LogSoftmax || result == Result::Losses;
    for (int first = 4 * begin; first < 4 * end; first += 4) {
      const FourRows four(rows, first);
      F32 columns[kShortSoftmaxRow];
      F32 top = constant(-kInfinity);
      for (int i = 0; i < rows.length; ++i) top = fastMax(top, columns[i] = four.read(x, i));
      // Terms of 1 are summed apart, so that they swamp no small ones.
      F32 wholes = constant(-1.0F);
      F32 excess{};
      for (int i = 0; i < rows.length; ++i) {
        const F32 gap = columns[i] - top;
        const F32 term = expNonPositive(gap);
        wholes += simd::floor(term);
        excess += term - simd::floor(term);
        columns[i] = isLog ? gap : term;
      }
      excess += wholes;
      const F32 total = isLog ? simd::log1p(excess) : excess + constant(1.0F);
      if (classes == nullptr) {
        for (int i = 0; i < rows.length; ++i)
          four.write(out, i, isLog ? columns[i] - total : columns[i] / total);
        continue;
      }
      const I32 wanted = load(classes + first);
      const I32 counts = wanted != kIgnoredClass;
      if (isLog) {
        F32 gap{};
        for (int i = 0; i < rows.length; ++i) gap += keptIf(wanted == i, columns[i]);
        storeFirst(static_cast<float*>(out) + first, keptIf(counts, total - gap), rows.count - first);
      } else {
        const F32 scale = load(static_cast<const float*>(g) + first);
        for (int i = 0; i < rows.length; ++i)
          four.write(out, i, keptIf(counts, columns[i] * (scale / total) - keptIf(wanted == i, scale)));
      }
    }
  });
}

}  // namespace

void shortSoftmax(const Rows& rows, bool isLog, void* out, const void* x) {
  normalize(rows, isLog ? Result::LogSoftmax : Result::Softmax, out, x);
}

void shortSoftmaxGradient(const Rows& rows, bool isLog, void* out, const void* y, const void* g) {
  parallelFor(ceilDiv(rows.count, 4), 12 * rows.length + 10, [=](int begin, int end, int) {
    for (int first = 4 * begin, length = rows.length; first < 4 * end; first += 4) {
      const FourRows four(rows, first);
      F32 results[kShortGradientRow], slopes[kShortGradientRow];
      F32 total{};
      for (int i = 0; i < length; ++i) {
        results[i] = four.read(y, i);
        slopes[i] = four.read(g, i);
        total += isLog ? slopes[i] : slopes[i] * results[i];
      }
      for (int i = 0; i < length; ++i)
        four.write(out, i,
                   isLog ? slopes[i] - expNonPositive(results[i]) * total : results[i] * (slopes[i] - total));
    }
  });
}

void shortClassLosses(const Rows& rows, void* losses, const void* x, const int32_t* classes) {
  normalize(rows, Result::Losses, losses, x, classes);
}

void shortClassLossesGradient(const Rows& rows, void* out, const void* x, const int32_t* classes,
                              const void* g) {
  normalize(rows, Result::LossesGradient, out, x, classes, g);
}

}  // namespace smolder::kernels
