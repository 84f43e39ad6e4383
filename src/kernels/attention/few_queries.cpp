#include "kernels/attention/few_queries.h"

#include <algorithm>

#include "kernels/attention/score_rows.h"
#include "kernels/quant/codes.h"
#include "kernels/thread_scratch.h"
#include "kernels/window.h"

namespace smolder::kernels {
namespace {

/// A converted chunk of positions takes at most half of the L1 cache.
constexpr int kChunkFloats = 4 << 10;
/// Where heads lie between positions, each position is a stream of its own, and prefetchers follow only so
/// many.
constexpr int kInterleavedPositions = 16;
/// The scores of the heads that go together stay in the L2 cache.
constexpr int kMostScores = 128 << 10;
constexpr int kMostHeads = 32;

/// Whether the heads of one position lie together, as in a `swapDims` view of [batch, position, head,
/// feature].
bool isInterleaved(const Strided& cache, const Dims& heads) {
  return heads.back() > 1 && std::abs(cache.strides.end()[-3]) < std::abs(cache.strides.end()[-2]);
}

/// Some positions as float32 rows: where they lie, or in `staging`.
Matrix readChunk(const Matrix& rows, const Packed* codes, int count, int features, float* staging) {
  if (rows.dtype == DType::Float32 && rows.colStride == 1) return rows;
  const bool isDense = rows.colStride == 1 && rows.rowStride == features;
  const int runs = isDense ? 1 : count;
  const int length = isDense ? count * features : features;
  if (codes == nullptr) packRows(staging, rows, runs, length);
  for (int run = 0; codes != nullptr && run < runs; ++run) {
    const auto first = static_cast<int>(reinterpret_cast<uintptr_t>(rows.from(run, 0).data));
    quant::decodeValues(staging + run * length, *codes, first, length);
  }
  return {staging, features, 1};
}

}  // namespace

Matrix matrixAt(const Strided& operand, const Dims& heads, int head) {
  const int* strides = operand.strides.end();
  return {advance(operand.data, offsetAt(head, heads, operand.strides), itemSize(operand.dtype)), strides[-2],
          strides[-1], operand.dtype};
}

bool readsInChunks(const Attention& p) {
  if (p.keyCodes != nullptr || p.valueCodes != nullptr) return true;
  const auto gains = [&](const Strided& cache) {
    return cache.dtype != DType::Float32 || isInterleaved(cache, p.keyHeads);
  };
  return p.key.strides.back() == 1 && p.value.strides.back() == 1 && (gains(p.key) || gains(p.value));
}

SMOLDER_SETUP void attendInChunks(const Attention& p, const Strided& out) {
  const int rows = p.group() * p.queries;
  const int width = p.valueFeatures;
  const int widest = std::max(p.features, width);
  const int stride = scoreStride(p.keys);
  const bool interleaves = isInterleaved(p.key, p.keyHeads);
  const int together =
      interleaves ? std::clamp(kMostScores / rows / stride, 1, std::min(p.keyHeads.back(), kMostHeads)) : 1;
  const int chunk = interleaves ? kInterleavedPositions : std::max(kChunkFloats / widest / 4, 1) * 4;
  const uint64_t rowBytes = uint64_t{sizeof(float)} * together * rows;
  const ThreadScratch allScores(rowBytes * stride);
  // The queries, and later the sums of the values.
  const ThreadScratch allVectors(rowBytes * widest);
  const ThreadScratch normalizers(rowBytes);
  const ThreadScratch stagings(uint64_t{sizeof(float)} * (chunk * widest + 16));
  const int64_t cycles = int64_t{rows + 2} * p.keys * (p.features + width) / 8;
  parallelFor(elementCount(p.keyHeads), cycles, [&](int begin, int end, int thread) {
    auto* scores = allScores.of<float>(thread);
    auto* vectors = allVectors.of<float>(thread);
    for (int firstHead = begin; firstHead < end; firstHead += together) {
      const int heads = std::min(together, end - firstHead);
      const auto forChunks =
          [&](const Strided& cache, const Packed* codes, int features,
              FunctionRef<void(const Matrix& part, int row, int first, int count)> multiply) {
            Matrix matrices[kMostHeads];
            for (int head = 0; head < heads; ++head)
              matrices[head] = matrixAt(cache, p.keyHeads, firstHead + head);
            for (int first = 0; first < p.keys; first += chunk) {
              const int count = std::min(chunk, p.keys - first);
              for (int head = 0; head < heads; ++head) {
                multiply(readChunk(matrices[head].from(first, 0), codes, count, features,
                                   stagings.of<float>(thread)),
                         head * rows, first, count);
              }
            }
          };
      const auto rowOf = [&](const Strided& operand, int row) {
        return matrixAt(operand, p.heads, firstHead * p.group() + row / p.queries).from(row % p.queries, 0);
      };
      for (int row = 0; row < heads * rows; ++row)
        packRows(vectors + row * p.features, rowOf(p.query, row), 1, p.features);
      scaleRow(vectors, vectors, heads * rows * p.features, p.scale);
      forChunks(p.key, p.keyCodes, p.features, [&](const Matrix& keys, int row, int first, int count) {
        multiplyDots({scores + row * stride + first, stride}, vectors + row * p.features, p.features,
                     keys.transposed(), rows, p.features, count);
      });
      for (int row = 0; row < heads * rows; ++row) {
        const int seen = p.isCausal ? std::max(p.keys - p.queries + row % p.queries + 1, 0) : p.keys;
        if (p.mask.data != nullptr)
          maskRow(scores + row * stride, seen, rowOf(p.mask, row).data, p.mask.dtype == DType::Bool);
        hideRest(scores + row * stride, seen, p.keys);
      }
      exponentiateRows(scores, stride, heads * rows, p.keys, normalizers.of<float>(thread));
      forChunks(p.value, p.valueCodes, width, [&](const Matrix& values, int row, int first, int count) {
        multiplyPanels({vectors + row * width, width, nullptr, first > 0}, scores + row * stride + first,
                       stride, {values.data, kPanelCols, values.rowStride}, rows, count, width);
      });
      for (int row = 0; row < heads * rows; ++row) {
        scaleRow(static_cast<float*>(const_cast<void*>(rowOf(out, row).data)), vectors + row * width, width,
                 normalizers.of<float>(thread)[row]);
      }
    }
  });
}

}  // namespace smolder::kernels
