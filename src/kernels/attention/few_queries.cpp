#include "kernels/attention/few_queries.h"

#include <algorithm>

#include "kernels/attention/narrow_cache.h"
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
/// More rows than this repay a float32 copy of a narrow cache. For float16, two already do.
constexpr int kMostNarrowRows = kRelaxed ? 2 : 1;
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

/// Neighbouring key heads that go through the cache together. No sum depends on which they are.
struct HeadRun {
  void attend(const Strided& out, float* normalizers) const {
    const int width = p.valueFeatures;
    for (int row = 0; row < heads * rows; ++row)
      packRows(vectors + row * p.features, rowOf(p.query, row), 1, p.features);
    scaleRow(vectors, vectors, heads * rows * p.features, p.scale);
    readCache(true);
    for (int row = 0; row < heads * rows; ++row) {
      const int seen = p.keysSeenBy(row % p.queries);
      if (p.mask.data != nullptr)
        maskRow(scores + row * stride, seen, rowOf(p.mask, row).data, p.mask.dtype == DType::Bool);
      hideRest(scores + row * stride, seen, p.keys);
    }
    exponentiateRows(scores, stride, heads * rows, p.keys, normalizers);
    readCache(false);
    for (int row = 0; row < heads * rows; ++row)
      scaleRow(static_cast<float*>(const_cast<void*>(rowOf(out, row).data)), vectors + row * width, width,
               normalizers[row]);
  }

  [[gnu::noinline]] Matrix rowOf(const Strided& operand, int row) const {
    return matrixAt(operand, p.heads, firstHead * p.group() + row / p.queries).from(row % p.queries, 0);
  }

  /// Does the work of `readCache` for whole fours of positions, in the heads that suit a `NarrowCache`. Tells
  /// which those are, one to a bit.
  uint32_t readNarrow(bool areKeys, const Matrix* caches, int features) const {
    if (rows > (caches[0].dtype == DType::Float16 ? 1 : kMostNarrowRows)) return 0;
    NarrowCache narrow[kMostHeads];
    uint32_t done = 0;
    for (int head = 0; head < heads; ++head) {
      narrow[head] = {caches[head], areKeys ? p.keyCodes : p.valueCodes, p.keys, features};
      if (narrow[head].isReadable()) done |= 1U << head;
    }
    const int step = heads > 1 || rows > 1 ? 2 * chunk : p.keys & -4;
    for (int first = 0; done != 0 && first < (p.keys & -4); first += step) {
      for (int row = 0; row < heads * rows; ++row) {
        const int head = row / rows;
        if ((done >> head & 1) != 0 &&
            !narrow[head].multiply(areKeys, vectors + row * features, scores + row * stride, first,
                                   std::min(first + step, p.keys & -4)))
          done &= ~(1U << head);
      }
    }
    for (int head = 0; head < heads && !areKeys; ++head) {
      if ((done >> head & 1) == 0)
        __builtin_memset(vectors + head * rows * features, 0, sizeof(float) * rows * features);
    }
    return done;
  }

  /// Writes the scores of the keys, or the sums of the values under theirs to the vectors.
  [[gnu::noinline]] void readCache(bool areKeys) const {
    const int features = areKeys ? p.features : p.valueFeatures;
    Matrix caches[kMostHeads];
    bool areAdjacent = true;
    for (int head = 0; head < heads; ++head) {
      caches[head] = matrixAt(areKeys ? p.key : p.value, p.keyHeads, firstHead + head);
      areAdjacent &=
          caches[head].colStride == 1 && caches[head].data == caches[0].from(0, head * features).data;
    }
    if (!areKeys) __builtin_memset(vectors, 0, sizeof(float) * heads * rows * features);
    const uint32_t narrowHeads = readNarrow(areKeys, caches, features);
    // Heads that lie side by side are read as one, in runs as long as they allow.
    const int joined = areAdjacent && narrowHeads == 0 ? heads : 1;
    const bool isInPlace = caches[0].dtype == DType::Float32 && caches[0].colStride == 1;
    const int gap = isInPlace && interleaves && features % 4 == 0 ? p.keys / 4 : 0;
    for (int first = 0; first < gap; ++first) {
      for (int head = 0; head < heads; head += joined) {
        const int step = caches[head].rowStride;
        (areKeys
             ? streamHeads<true>
             : streamHeads<false>)({static_cast<const float*>(caches[head].data) + first * step, gap * step,
                                    gap, joined, rows, features, vectors + head * rows * features,
                                    scores + head * rows * stride + first, stride});
      }
    }
    for (int begin = 4 * gap; begin < p.keys; begin += chunk) {
      Matrix part{};
      for (int head = 0; head < heads; ++head, part = part.from(0, features)) {
        // Of a head that has been read, only the last few positions are left.
        const int first = (narrowHeads >> head & 1) != 0 ? std::max(begin, p.keys & -4) : begin;
        const int count = std::min(begin + chunk, p.keys) - first;
        if (count <= 0) continue;
        if (head % joined == 0) {
          part = caches[head].from(first, 0);
          if (!isInPlace)
            part = stage(staging, part, areKeys ? p.keyCodes : p.valueCodes, count, joined * features);
        }
        float* ownVectors = vectors + head * rows * features;
        float* ownScores = scores + head * rows * stride + first;
        if (areKeys) {
          multiplyDots({ownScores, stride}, ownVectors, features, part.transposed(), rows, features, count);
        } else {
          multiplyPanels({ownVectors, features, nullptr, true}, ownScores, stride,
                         {part.data, kPanelCols, part.rowStride}, rows, count, features);
        }
      }
    }
  }

  const Attention& p;
  int firstHead;
  int heads;
  /// For each key head.
  int rows;
  int stride;
  int chunk;
  bool interleaves;
  /// The queries, and later the sums of the values.
  float* vectors;
  float* scores;
  float* staging;
};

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
  const int widest = std::max(p.features, p.valueFeatures);
  const int stride = scoreStride(p.keys);
  const bool interleaves = isInterleaved(p.key, p.keyHeads);
  const int together =
      interleaves ? std::clamp(kMostScores / rows / stride, 1, std::min(p.keyHeads.back(), kMostHeads)) : 1;
  const int chunk = interleaves ? kInterleavedPositions : std::max(kChunkFloats / widest / 4, 1) * 4;
  const uint64_t rowBytes = uint64_t{sizeof(float)} * together * rows;
  const ThreadScratch scores(rowBytes * stride);
  const ThreadScratch vectors(rowBytes * widest);
  const ThreadScratch normalizers(rowBytes);
  const ThreadScratch stagings(sizeof(float) * (uint64_t{1} * together * widest + kGap) * (chunk + 1));
  const int64_t cycles = int64_t{rows + 2} * p.keys * (int64_t{p.features} + p.valueFeatures) / 8;
  parallelFor(elementCount(p.keyHeads), cycles, [&](int begin, int end, int thread) {
    for (int first = begin; first < end; first += together) {
      const HeadRun run{.p = p,
                        .firstHead = first,
                        .heads = std::min(together, end - first),
                        .rows = rows,
                        .stride = stride,
                        .chunk = chunk,
                        .interleaves = interleaves,
                        .vectors = vectors.of<float>(thread),
                        .scores = scores.of<float>(thread),
                        .staging = stagings.of<float>(thread)};
      run.attend(out, normalizers.of<float>(thread));
    }
  });
}

}  // namespace smolder::kernels
