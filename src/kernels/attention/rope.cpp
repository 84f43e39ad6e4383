#include "kernels/attention/rope.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/gemm.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// The last vector may hold fewer pairs; its spare lanes are not stored.
void turnRow(float* out, const float* x, const float* cosines, const float* sines, int pairs,
             bool isInterleaved) {
  for (int i = 0; i < pairs; i += 4) {
    const F32 cosine = load(cosines + i);
    const F32 sine = load(sines + i);
    const int left = pairs - i;
    if (isInterleaved) {
      const F32 low = load(x + 2 * i);
      const F32 high = load(x + 2 * i + 4);
      const F32 a = shuffle<0, 2, 4, 6>(low, high);
      const F32 b = shuffle<1, 3, 5, 7>(low, high);
      const F32 first = a * cosine - b * sine;
      const F32 second = a * sine + b * cosine;
      storeFirst(out + 2 * i, shuffle<0, 4, 1, 5>(first, second), 2 * left);
      if (left > 2) storeFirst(out + 2 * i + 4, shuffle<2, 6, 3, 7>(first, second), 2 * left - 4);
    } else {
      const F32 a = load(x + i);
      const F32 b = load(x + pairs + i);
      storeFirst(out + i, a * cosine - b * sine, left);
      storeFirst(out + pairs + i, a * sine + b * cosine, left);
    }
  }
}

void turnRow(double* out, const double* x, const double* cosines, const double* sines, int pairs,
             bool isInterleaved) {
  for (int i = 0; i < pairs; ++i) {
    const int first = isInterleaved ? 2 * i : i;
    const int second = first + (isInterleaved ? 1 : pairs);
    out[first] = x[first] * cosines[i] - x[second] * sines[i];
    out[second] = x[first] * sines[i] + x[second] * cosines[i];
  }
}

/// The frequency and the angle are each rounded to `T`, as models are trained with them.
template <class T>
void writeAnglesOf(T* to, int positions, int pairs, double base, int offset, int direction) {
  const Scratch<T> frequencies(pairs);
  const double ratio = std::pow(base, -1.0 / pairs);
  double frequency = direction;
  for (int i = 0; i < pairs; ++i, frequency *= ratio) frequencies[i] = static_cast<T>(frequency);
  for (int position = 0; position < positions; ++position, to += pairs) {
    const auto place = static_cast<T>(static_cast<double>(offset) + position);
    for (int i = 0; i < pairs; i += kLanes<T>) storeFirst(to + i, load(&frequencies[i]) * place, pairs - i);
  }
}

}  // namespace

void rotatePairs(const Dims& shape, const Strided& out, const Strided& x, const void* cosines,
                 const void* sines, bool isInterleaved) {
  const int dim = shape.size() - 2;
  const Dims heads = shape.slice(0, dim);
  const int positions = shape[dim];
  const int pairs = shape.back() / 2;
  parallelFor(elementCount(heads) * positions, pairs + 10, [&](int begin, int end, int) {
    for (int row = begin; row < end;) {
      int to = offsetAt(row / positions, heads, out.strides);
      int from = offsetAt(row / positions, heads, x.strides);
      int position = row % positions;
      to += position * out.strides[dim];
      from += position * x.strides[dim];
      for (; position < positions && row < end;
           ++position, ++row, to += out.strides[dim], from += x.strides[dim]) {
        const auto turnAs = [&]<class T>(T) {
          turnRow(static_cast<T*>(out.data) + to, static_cast<const T*>(x.data) + from,
                  static_cast<const T*>(cosines) + position * pairs,
                  static_cast<const T*>(sines) + position * pairs, pairs, isInterleaved);
        };
        x.dtype == DType::Float32 ? turnAs(0.0F) : turnAs(0.0);
      }
    }
  });
}

void writeAngles(void* to, DType dtype, int positions, int pairs, double base, int offset, int direction) {
  if (dtype == DType::Float32)
    return writeAnglesOf(static_cast<float*>(to), positions, pairs, base, offset, direction);
  writeAnglesOf(static_cast<double*>(to), positions, pairs, base, offset, direction);
}

}  // namespace smolder::kernels
