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
void rotateRow(float* out, const float* x, const float* cosines, const float* sines, int pairs,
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

void rotateRow(double* out, const double* x, const double* cosines, const double* sines, int pairs,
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
void writeAnglesOf(T* to, const double* positions, int count, int pairs, double base, int offset) {
  const Scratch<T> frequencies(pairs);
  const double ratio = std::pow(base, -1.0 / pairs);
  double frequency = 1;
  for (int i = 0; i < pairs; ++i, frequency *= ratio) frequencies[i] = static_cast<T>(frequency);
  for (int row = 0; row < count; ++row, to += pairs) {
    const auto position = static_cast<T>(offset + (positions != nullptr ? positions[row] : row));
    for (int i = 0; i < pairs; i += kLanes<T>)
      storeFirst(to + i, load(&frequencies[i]) * position, pairs - i);
  }
}

}  // namespace

void rotatePairs(const Dims& shape, const Strided (&operands)[4], bool isInterleaved) {
  const int dim = shape.size() - 2;
  const Dims heads = shape.slice(0, dim);
  const int positions = shape[dim];
  const int pairs = shape.back();
  const int size = itemSize(operands[0].dtype);
  parallelFor(elementCount(heads) * positions, pairs + 10, [&](int begin, int end, int) {
    for (int row = begin; row < end;) {
      int position = row % positions;
      char* rows[4];
      for (int k = 0; k < 4; ++k) {
        const Dims& strides = operands[k].strides;
        rows[k] = advance(operands[k].data,
                          offsetAt(row / positions, heads, strides) + position * strides[dim], size);
      }
      for (; position < positions && row < end; ++position, ++row) {
        const auto rotateAs = [&]<class T>(T* out) {
          rotateRow(out, reinterpret_cast<T*>(rows[1]), reinterpret_cast<T*>(rows[2]),
                    reinterpret_cast<T*>(rows[3]), pairs, isInterleaved);
        };
        size == 4 ? rotateAs(reinterpret_cast<float*>(rows[0]))
                  : rotateAs(reinterpret_cast<double*>(rows[0]));
        for (int k = 0; k < 4; ++k) rows[k] = advance(rows[k], operands[k].strides[dim], size);
      }
    }
  });
}

void writeAngles(void* to, DType dtype, const double* positions, int count, int pairs, double base,
                 int offset) {
  if (dtype == DType::Float32)
    return writeAnglesOf(static_cast<float*>(to), positions, count, pairs, base, offset);
  writeAnglesOf(static_cast<double*>(to), positions, count, pairs, base, offset);
}

}  // namespace smolder::kernels
