#include "kernels/resample/axis_map.h"

#include <cmath>
#include <cstring>

#include "kernels/copy.h"
#include "kernels/gemm/vectors.h"
#include "kernels/index/index.h"
#include "kernels/resample/cubic.h"
#include "kernels/thread_scratch.h"

namespace smolder::kernels {
namespace {

using namespace simd;
using Kind = AxisMap::Kind;

/// Along the innermost axis, this many rows are transposed so that they can be mapped as vectors.
constexpr int kRowsAtOnce = 16;

using TermSink = FunctionRef<void(int position, double weight)>;

SMOLDER_SETUP double filterAt(const AxisMap& map, double distance) {
  if (map.kind == Kind::Linear) return std::max(1 - distance, 0.0);
  const double slope = map.antialiases ? kAntialiasCubicSlope : kCubicSlope;
  return distance < 2 ? CubicPiece(slope, distance < 1).at(distance) : 0;
}

/// The filter is stretched over the inputs that an output covers, cut at the edges and scaled to sum to 1.
SMOLDER_SETUP void listAntialiasedTerms(const AxisMap& map, int output, TermSink sink) {
  const double stretch = std::max(map.scale, 1.0);
  const double radius = (map.kind == Kind::Linear ? 1 : 2) * stretch;
  const double center = map.scale * (output + 0.5);
  const auto begin = static_cast<int>(std::max(center - radius + 0.5, 0.0));
  const auto end = static_cast<int>(std::min<double>(center + radius + 0.5, map.axis.input));
  const auto weightAt = [&](int i) { return filterAt(map, std::abs(i + 0.5 - center) / stretch); };
  double total = 0;
  for (int i = begin; i < end; ++i) total += weightAt(i);
  for (int i = begin; i < end; ++i) sink(i, weightAt(i) / total);
}

/// The inputs that make one output.
void listTerms(const AxisMap& map, int output, TermSink sink) {
  const auto clamped = [&](double position) {
    return static_cast<int>(std::clamp<double>(position, 0, map.axis.input - 1));
  };
  if (map.kind == Kind::Table) {
    for (int i = output * map.axis.kernel; i < (output + 1) * map.axis.kernel; ++i)
      if (map.weights[i] != 0) sink(map.positions[i], map.weights[i]);
  } else if (map.kind == Kind::WindowSum) {
    const Axis::Reach reach = map.axis.reach(output);
    for (int i = 0; i < reach.count; ++i) sink(reach.first + i * map.axis.dilation, 1);
  } else if (map.kind <= Kind::NearestExact) {
    // PyTorch rounds the scale and the product to float32, which decides near ties.
    const double position = output + (map.kind == Kind::Nearest ? 0 : 0.5);
    sink(clamped(static_cast<float>(position * static_cast<float>(map.scale))), 1);
  } else if (map.antialiases) {
    listAntialiasedTerms(map, output, sink);
  } else {
    double center = map.alignsCorners ? map.scale * output : map.scale * (output + 0.5) - 0.5;
    const int radius = map.kind == Kind::Linear ? 1 : 2;
    if (radius == 1) center = std::max(center, 0.0);
    for (int i = 1 - radius; i <= radius; ++i) {
      const double position = std::floor(center) + i;
      sink(clamped(position), filterAt(map, std::abs(position - center)));
    }
  }
}

struct Term {
  int position;
  float narrowWeight;
  double weight;
};

/// The terms of output i are those from `starts[i]` up to `starts[i + 1]`.
struct Matrix {
  const int* starts;
  const Term* terms;
};

/// The outputs in `outputs`, each a row of `inner` elements.
template <class T>
void mapRows(const Matrix& matrix, Span outputs, void* outData, const void* inData, int inner) {
  constexpr int kStep = kLanes<T>;
  const auto weightOf = [](const Term* term) {
    return splat<T>(sizeof(T) == 4 ? term->narrowWeight : term->weight);
  };
  const T* in = static_cast<const T*>(inData);
  for (int output = outputs.begin; output < outputs.end; ++output) {
    const Term* first = matrix.terms + matrix.starts[output];
    const Term* last = matrix.terms + matrix.starts[output + 1];
    T* out = static_cast<T*>(outData) + output * inner;
    // Sums start at minus zero, which keeps the sign of a zero that is merely copied.
    const Vec<T> zero = splat<T>(first == last ? 0.0 : -0.0);
    int i = 0;
    for (; sizeof(T) == 4 && i + 4 * kStep <= inner; i += 4 * kStep) {
      Vec<T> sums[] = {zero, zero, zero, zero};
      for (const Term* term = first; term < last; ++term) {
        const T* row = in + term->position * inner + i;
        SMOLDER_EACH(j, 4) sums[j] = madd(load(row + j * kStep), weightOf(term), sums[j]);
      }
      SMOLDER_EACH(j, 4) store(out + i + j * kStep, sums[j]);
    }
    for (; i < inner; i += kStep) {
      Vec<T> sum = zero;
      for (const Term* term = first; term < last; ++term)
        sum = madd(load(in + term->position * inner + i), weightOf(term), sum);
      storeFirst(out + i, sum, inner - i);
    }
  }
}

SMOLDER_SETUP void applyMatrix(const Matrix& matrix, const AxisMap& map, int size, void* out, const void* in,
                               int outer, int inner) {
  const auto run = size == 4 ? mapRows<float> : mapRows<double>;
  const int inLength = map.inLength();
  const int outLength = map.outLength();
  const int64_t termCount = matrix.starts[outLength];
  if (inner > 1 || outer < 4) {
    const int64_t cycles = (termCount / outLength + 2) * (inner + 8) / 4;
    return parallelFor(outer * outLength, cycles, [&](int begin, int end, int) {
      for (int block = begin / outLength; block * outLength < end; ++block) {
        const int first = block * outLength;
        run(matrix, {std::max(begin - first, 0), std::min(end - first, outLength)},
            advance(out, first * inner, size), advance(in, block * inLength * inner, size), inner);
      }
    });
  }
  const int rows = std::min(outer, kRowsAtOnce);
  const ThreadScratch room((uint64_t{1} * inLength + outLength) * rows * size);
  parallelFor(ceilDiv(outer, rows), 4 * (termCount + inLength + outLength),
              [&](int begin, int end, int thread) {
                char* gathered = room.of(thread);
                char* mapped = advance(gathered, inLength * rows, size);
                for (int first = begin * rows; first < std::min(end * rows, outer); first += rows) {
                  const int count = std::min(rows, outer - first);
                  copyPlane({gathered, count, 1}, {advance(in, first * inLength, size), 1, inLength},
                            inLength, count, size);
                  run(matrix, {0, outLength}, mapped, gathered, count);
                  copyPlane({advance(out, first * outLength, size), outLength, 1}, {mapped, 1, count}, count,
                            outLength, size);
                }
              });
}

}  // namespace

SMOLDER_SETUP void applyAxisMap(const AxisMap& map, DType dtype, void* out, const void* in, int outer,
                                int inner) {
  const auto forTerms = [&] [[gnu::noinline]] (FunctionRef<void(int row, int column, double weight)> visit) {
    for (int output = 0; output < map.axis.output; ++output) {
      listTerms(map, output, [&](int input, double weight) {
        visit(map.isTransposed ? input : output, map.isTransposed ? output : input, weight);
      });
    }
  };
  if (map.kind <= Kind::NearestExact && !map.isTransposed) {
    const Scratch<int32_t> positions(map.axis.output);
    forTerms([&](int row, int column, double) { positions[row] = column; });
    const Strided from{const_cast<void*>(in), dtype, {map.axis.input * inner, inner, 1}};
    return take(out, {outer, map.axis.output, inner}, from, positions.data());
  }
  // A counting sort by row. Each row's count goes two places on, and its cursor then ends as the next start.
  const int rows = map.outLength();
  const Scratch<int> starts(uint64_t{2} + rows);
  std::memset(starts.data(), 0, (rows + 2) * sizeof(int));
  int64_t count = 0;
  forTerms([&](int row, int, double) {
    ++starts[row + 2];
    ++count;
  });
  const Scratch<Term> terms(count);
  for (int row = 0; row < rows; ++row) starts[row + 2] += starts[row + 1];
  forTerms([&](int row, int column, double weight) {
    terms[starts[row + 1]++] = {column, static_cast<float>(weight), weight};
  });
  applyMatrix({starts.data(), terms.data()}, map, itemSize(dtype), out, in, outer, inner);
}

void countTaps(double* counts, const Axis& axis, bool countsPadding) {
  Axis counted = axis;
  if (countsPadding) {
    counted.input += axis.padding + axis.paddingAfter;
    counted.padding = 0;
  }
  for (int output = 0; output < axis.output; ++output) counts[output] = counted.reach(output).count;
}

}  // namespace smolder::kernels
