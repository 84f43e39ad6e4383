#include "kernels/attention/few_queries.h"

#include <algorithm>

#include "kernels/attention/score_rows.h"
#include "kernels/gemm/vectors.h"
#include "kernels/quant/codes.h"
#include "kernels/thread_scratch.h"
#include "kernels/window.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// A converted chunk of positions takes at most half of the L1 cache.
constexpr int kChunkFloats = 4 << 10;
/// Where heads lie between positions, this many positions of all of them are converted at a time.
constexpr int kInterleavedPositions = 16;
/// The scores of the heads that go together stay in the L2 cache.
constexpr int kMostScores = 128 << 10;
constexpr int kMostHeads = 32;
/// Floats between staged rows, which keep them from falling on the same cache sets.
constexpr int kGap = 16;

/// Whether the heads of one position lie together, as in a `swapDims` view of [batch, position, head,
/// feature].
bool isInterleaved(const Strided& cache, const Dims& heads) {
  return heads.back() > 1 && std::abs(cache.strides.end()[-3]) < std::abs(cache.strides.end()[-2]);
}

/// Some positions as float32 rows in `staging`.
Matrix stage(float* staging, const Matrix& rows, const Packed* codes, int count, int length) {
  const bool isOneRun =
      rows.colStride == 1 && rows.rowStride == length && length < kChunkFloats / kInterleavedPositions;
  const int stride = isOneRun ? length : length + kGap;
  if (isOneRun) length *= count;
  for (int run = 0; run < (isOneRun ? 1 : count); ++run) {
    const Matrix row = rows.from(run, 0);
    if (codes != nullptr) {
      quant::decodeValues(staging + run * stride, *codes,
                          static_cast<int>(reinterpret_cast<uintptr_t>(row.data)), length);
    } else {
      packRows(staging + run * stride, row, 1, length);
    }
  }
  return {staging, stride, 1};
}

/// Four positions, `gap` apart, of float32 heads that lie side by side. Taking one from each quarter of the
/// cache gives the prefetcher four unbroken streams. `features` is a multiple of four, and each head serves
/// `rows` rows of the vectors and the scores.
struct FourPositions {
  const float* cache;
  int streamStride;
  int gap;
  int heads;
  int rows;
  int features;
  float* vectors;
  float* scores;
  int scoreStride;
};

/// Writes the scores of keys, or adds the values under theirs to the vectors.
template <bool AreKeys>
void streamHeads(const FourPositions& part) {
  auto [cache, streamStride, gap, heads, rows, features, vectors, scores, scoreStride] = part;
  for (; heads > 0; --heads, cache += features) {
    for (int row = 0; row < rows; ++row, vectors += features, scores += scoreStride) {
      F32 v[4];
      SMOLDER_EACH(j, 4) v[j] = AreKeys ? F32{} : splat(scores[j * gap]);
      for (int i = 0; i < features; i += 4) {
        F32 vector = load(vectors + i);
        SMOLDER_EACH(j, 4) {
          const F32 cached = load(cache + j * streamStride + i);
          if (AreKeys) v[j] += cached * vector;
          if (!AreKeys) vector = madd(cached, v[j], vector);
        }
        if (!AreKeys) store(vectors + i, vector);
      }
      if (!AreKeys) continue;
      transpose4x4(v[0], v[1], v[2], v[3]);
      const F32 sums = (v[0] + v[1]) + (v[2] + v[3]);
      SMOLDER_EACH(j, 4) scores[j * gap] = sums[j];
    }
  }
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
  const ThreadScratch stagings(uint64_t{sizeof(float)} *
                               (uint64_t{1} * chunk * (together * widest + kGap) + 16));
  const int64_t cycles = int64_t{rows + 2} * p.keys * (p.features + width) / 8;
  parallelFor(elementCount(p.keyHeads), cycles, [&](int begin, int end, int thread) {
    auto* scores = allScores.of<float>(thread);
    auto* vectors = allVectors.of<float>(thread);
    for (int firstHead = begin; firstHead < end; firstHead += together) {
      const int heads = std::min(together, end - firstHead);
      const auto forChunks =
          [&](const Strided& cache, const Packed* codes, int features, void (*stream)(const FourPositions&),
              FunctionRef<void(const Matrix& part, int row, int first, int count)> multiply) {
            Matrix matrices[kMostHeads];
            for (int head = 0; head < heads; ++head)
              matrices[head] = matrixAt(cache, p.keyHeads, firstHead + head);
            const bool isInPlace = cache.dtype == DType::Float32 && matrices[0].colStride == 1;
            // Heads that lie side by side are staged together, in runs as long as they allow.
            const bool areAdjacent =
                matrices[0].colStride == 1 &&
                std::adjacent_find(matrices, matrices + heads, [&](const Matrix& a, const Matrix& b) {
                  return a.from(0, features).data != b.data;
                }) == matrices + heads;
            // This asks nothing of where the heads were cut, so the sums do not depend on the threads.
            const bool streams = isInPlace && interleaves && features % 4 == 0;
            const int gap = streams ? p.keys / 4 : 0;
            for (int first = 0; first < gap; ++first) {
              for (int head = 0, count = areAdjacent ? heads : 1; head < heads; head += count) {
                stream({static_cast<const float*>(matrices[head].data) + first * matrices[head].rowStride,
                        matrices[head].rowStride * gap, gap, count, rows, features,
                        vectors + head * rows * features, scores + head * rows * stride + first, stride});
              }
            }
            for (int first = 4 * gap; first < p.keys; first += chunk) {
              const int count = std::min(chunk, p.keys - first);
              Matrix part{};
              for (int head = 0; head < heads; ++head) {
                if (isInPlace) {
                  part = matrices[head].from(first, 0);
                } else if (head > 0 && areAdjacent) {
                  part = part.from(0, features);
                } else {
                  part = stage(stagings.of<float>(thread), matrices[head].from(first, 0), codes, count,
                               areAdjacent ? heads * features : features);
                }
                multiply(part, head * rows, first, count);
              }
            }
          };
      const auto rowOf = [&](const Strided& operand, int row) {
        return matrixAt(operand, p.heads, firstHead * p.group() + row / p.queries).from(row % p.queries, 0);
      };
      for (int row = 0; row < heads * rows; ++row)
        packRows(vectors + row * p.features, rowOf(p.query, row), 1, p.features);
      scaleRow(vectors, vectors, heads * rows * p.features, p.scale);
      forChunks(p.key, p.keyCodes, p.features, streamHeads<true>,
                [&](const Matrix& keys, int row, int first, int count) {
                  multiplyDots({scores + row * stride + first, stride}, vectors + row * p.features,
                               p.features, keys.transposed(), rows, p.features, count);
                });
      for (int row = 0; row < heads * rows; ++row) {
        const int seen = p.isCausal ? std::max(p.keys - p.queries + row % p.queries + 1, 0) : p.keys;
        if (p.mask.data != nullptr)
          maskRow(scores + row * stride, seen, rowOf(p.mask, row).data, p.mask.dtype == DType::Bool);
        hideRest(scores + row * stride, seen, p.keys);
      }
      exponentiateRows(scores, stride, heads * rows, p.keys, normalizers.of<float>(thread));
      __builtin_memset(vectors, 0, sizeof(float) * heads * rows * width);
      forChunks(p.value, p.valueCodes, width, streamHeads<false>,
                [&](const Matrix& values, int row, int first, int count) {
                  multiplyPanels({vectors + row * width, width, nullptr, true}, scores + row * stride + first,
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
