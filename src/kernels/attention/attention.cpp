// The queries of all the heads that share a key head count as the rows of one matrix. A block of those rows
// gets its scores for every key that it sees, so the softmax is exact and needs no running rescale.
#include "kernels/attention/attention.h"

#include <algorithm>

#include "kernels/attention/few_queries.h"
#include "kernels/attention/score_rows.h"
#include "kernels/gemm/gemm.h"
#include "kernels/window.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

constexpr int kMostRows = 32;
/// A causal block works out scores that its first rows do not see, so short ones waste less.
constexpr int kCausalRows = 16;

/// Hands out parts of a thread's scratch. Run without any, it measures how much is needed.
class Arena {
 public:
  explicit Arena(float* data = nullptr) : data_(data) {}
  uint64_t used() const { return used_; }

  /// Unsigned, since a size that is rounded up may pass 2^31.
  [[gnu::noinline]] float* take(uint32_t rows, uint32_t cols) {
    float* part = data_ != nullptr ? data_ + used_ : nullptr;
    used_ += (static_cast<uint64_t>(rows) * cols + 15) & -16;
    return part;
  }

 private:
  float* data_;
  uint64_t used_ = 0;
};

/// A key head's keys or values as the right-hand factor of many products.
class Factor {
 public:
  Factor(Arena& arena, int depth, int cols, bool packs)
      : packed_(packs ? arena.take(depth, roundUp(cols, kPanelCols)) : nullptr), depth_(depth), cols_(cols) {}

  [[gnu::noinline]] void set(const Matrix& matrix) {
    matrix_ = matrix;
    if (packed_ != nullptr) panels_ = packPanels(packed_, matrix, depth_, cols_);
  }

  [[gnu::noinline]] void multiply(const Target& out, const float* a, int aStride, int rows, int depth,
                                  int cols, float* scratch) const {
    gemmSerial({out, {a, aStride, 1}, matrix_, rows, depth, cols, panels_}, scratch);
  }

 private:
  float* packed_;
  int depth_;
  int cols_;
  Matrix matrix_{};
  Panels panels_{};
};

/// What both passes do for a block of rows: work out its weights.
struct Block {
  [[gnu::noinline]] Block(const Attention& p, Arena& arena, int mostRows)
      : p(p),
        allRows(p.group() * p.queries),
        mostRows(std::min(mostRows, allRows)),
        packs(!hasFewRows(allRows)),
        stride(scoreStride(p.keys)),
        query(arena.take(this->mostRows, p.features)),
        weights(arena.take(this->mostRows, stride)),
        scratch(packs ? nullptr : arena.take(1, kGemmScratchBytes / sizeof(float))),
        keys(arena, p.features, p.keys, packs) {}

  void setKeyHead(int index) {
    keyHead = index;
    keys.set(matrixAt(p.key, p.keyHeads, index).transposed());
  }

  /// Cuts the block where the head changes: `count` rows from `row` on are positions of one head.
  [[gnu::noinline]] void forEachRun(
      FunctionRef<void(int row, int count, int head, int position)> visit) const {
    for (int row = 0, count = 0; row < rows; row += count) {
      const int position = (first + row) % p.queries;
      count = std::min(rows - row, p.queries - position);
      visit(row, count, keyHead * p.group() + (first + row) / p.queries, position);
    }
  }

  /// Leaves the scaled queries in `query`, and in `weights` the softmax before its division.
  void weigh(int firstRow) {
    first = firstRow;
    rows = std::min(mostRows, allRows - first);
    seen = 1;
    forEachRun([&](int row, int count, int head, int position) {
      packRows(query + row * p.features, matrixAt(p.query, p.heads, head).from(position, 0), count,
               p.features);
      seen = std::max(seen, p.keysSeenBy(position + count - 1));
    });
    scaleRow(query, query, rows * p.features, p.scale);
    // Whole panels are quicker than cut ones, and the rows have space for them.
    keys.multiply({weights, stride}, query, p.features, rows, p.features,
                  packs ? roundUp(seen, kPanelCols) : seen, scratch);
    forEachRun([&](int row, int count, int head, int position) {
      const Matrix mask = p.mask.data != nullptr ? matrixAt(p.mask, p.heads, head) : Matrix{};
      for (const int end = row + count; row < end; ++row, ++position) {
        float* scores = weights + row * stride;
        if (p.mask.data != nullptr)
          maskRow(scores, p.keysSeenBy(position), mask.from(position, 0).data, mask.dtype == DType::Bool);
        hideRest(scores, p.keysSeenBy(position), seen);
      }
    });
    exponentiateRows(weights, stride, rows, seen, normalizers);
  }

  const Attention& p;
  const int allRows;
  const int mostRows;
  const bool packs;
  const int stride;
  float* const query;
  float* const weights;
  float* const scratch;
  Factor keys;

  int keyHead = -1;
  int first = 0;
  int rows = 0;
  /// How many keys any row of the block sees, but at least one.
  int seen = 0;
  float normalizers[kMostRows] = {};
};

/// `body` is first called with no tasks, to measure its scratch.
void runTasks(int tasks, int64_t cycles, FunctionRef<void(int begin, int end, Arena&)> body) {
  Arena measured;
  body(0, 0, measured);
  const Scratch<float> scratch(measured.used() * threadCount());
  parallelFor(tasks, cycles, [&](int begin, int end, int thread) {
    Arena arena(scratch.data() + thread * measured.used());
    body(begin, end, arena);
  });
}

int64_t cyclesFor(const Attention& p, int rows) {
  return int64_t{rows + 2} * p.keys * (int64_t{p.features} + p.valueFeatures + 16) / 8;
}

}  // namespace

void attend(const Attention& attention, const Strided& out) {
  const Attention& p = attention;
  const int allRows = p.group() * p.queries;
  if (hasFewRows(allRows) && readsInChunks(p)) return attendInChunks(p, out);
  const int blockRows = p.isCausal ? kCausalRows : kMostRows;
  const int blocks = ceilDiv(allRows, blockRows);
  const int width = p.valueFeatures;
  const int64_t cycles = cyclesFor(p, std::min(allRows, blockRows));
  runTasks(elementCount(p.keyHeads) * blocks, cycles, [&](int begin, int end, Arena& arena) {
    Block block(p, arena, blockRows);
    Factor values(arena, p.keys, width, block.packs);
    float* sums = arena.take(block.mostRows, width);
    for (int task = begin; task < end; ++task) {
      const int keyHead = task / blocks;
      const int first = task % blocks * blockRows;
      if (keyHead != block.keyHead) {
        block.setKeyHead(keyHead);
        values.set(matrixAt(p.value, p.keyHeads, keyHead));
      }
      block.weigh(first);
      values.multiply({sums, width}, block.weights, block.stride, block.rows, block.seen, width,
                      block.scratch);
      block.forEachRun([&](int row, int count, int head, int position) {
        const int step = out.strides.end()[-2];
        float* to = static_cast<float*>(out.data) + offsetAt(head, p.heads, out.strides) + position * step;
        for (int i = 0; i < count; ++i)
          scaleRow(to + i * step, sums + (row + i) * width, width, block.normalizers[row + i]);
      });
    }
  });
}

// With the weights P and the cotangent G: dV = P' G, and the scores have dS = P * (G V' - rowsum(P * G V')),
// so dQ = scale dS K and dK = scale dS' Q. P is worked out again rather than kept.
SMOLDER_SETUP void attendBackward(const Attention& attention, const float* cotangent, float* toQuery,
                                  float* toKey, float* toValue) {
  const Attention& p = attention;
  const int width = p.valueFeatures;
  const int64_t cycles = 3 * cyclesFor(p, p.group() * p.queries);
  runTasks(elementCount(p.keyHeads), cycles, [&](int begin, int end, Arena& arena) {
    Block block(p, arena, kMostRows);
    Factor values(arena, width, p.keys, block.packs);
    Factor keys(arena, p.keys, p.features, block.packs);
    float* slopes = arena.take(block.mostRows, block.stride);
    float* transposed = arena.take(std::max(p.features, width), block.mostRows);
    const auto addTransposedProduct = [&](float* to, const float* a, int features, const float* b) {
      packRows(transposed, {a, 1, features}, features, block.rows);
      multiplyPanels({to + block.keyHead * features * p.keys, p.keys, nullptr, true}, transposed, block.rows,
                     {b, kPanelCols, block.stride}, features, block.rows, block.seen);
    };

    for (int keyHead = begin; keyHead < end; ++keyHead) {
      block.setKeyHead(keyHead);
      values.set(matrixAt(p.value, p.keyHeads, keyHead).transposed());
      keys.set(matrixAt(p.key, p.keyHeads, keyHead));
      for (int first = 0; first < block.allRows; first += block.rows) {
        block.weigh(first);
        const float* g = cotangent + (keyHead * block.allRows + first) * width;
        float* toRows = toQuery + (keyHead * block.allRows + first) * p.features;
        values.multiply({slopes, block.stride}, g, width, block.rows, width, block.seen, block.scratch);
        for (int row = 0; row < block.rows; ++row) {
          softmaxSlopes(slopes + row * block.stride, block.weights + row * block.stride, block.seen,
                        block.normalizers[row]);
        }
        keys.multiply({toRows, p.features}, slopes, block.stride, block.rows, block.seen, p.features,
                      block.scratch);
        scaleRow(toRows, toRows, block.rows * p.features, p.scale);
        addTransposedProduct(toKey, block.query, p.features, slopes);
        addTransposedProduct(toValue, g, width, block.weights);
      }
    }
  });
}

}  // namespace smolder::kernels
