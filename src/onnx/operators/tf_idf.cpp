// TfIdfVectorizer over integers: counts the n-grams of a pool in each row.
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// A hash table of the pool's n-grams, with open addressing.
class Pool {
 public:
  explicit Pool(const Call& c) : items_(c.numbers("pool_int64s")), slots_(2 * items_.size() + 1) {
    const Numbers starts = c.numbers("ngram_counts");
    const auto size = static_cast<int>(items_.size());
    for (int length = 1, at = 0; static_cast<size_t>(length) <= starts.size(); ++length) {
      const int end = static_cast<size_t>(length) < starts.size() ? clampedToInt(starts[length]) : size;
      at = std::max(at, clampedToInt(starts[length - 1]));
      for (; at <= std::min(std::max(end, 0), size) - length; at += length)
        slotOf(&items_[at], length, 1) = {at, length, count_++};
    }
  }

  int count() const { return count_; }

  /// The place in the pool of the n-gram whose items lie `step` apart, or -1.
  int find(const double* first, int length, int step) { return slotOf(first, length, step).place; }

 private:
  struct Slot {
    int start = 0;
    int length = 0;
    int place = -1;
  };

  Slot& slotOf(const double* first, int length, int step) {
    uint32_t hash = 0;
    for (int i = 0; i < length; ++i) hash = (hash + clampedToInt(first[i * step]) + 1) * 2654435761U;
    for (size_t at = hash % slots_.size();; at = (at + 1) % slots_.size()) {
      Slot& slot = slots_[at];
      bool matches = slot.length == length;
      for (int i = 0; matches && i < length; ++i) matches = items_[slot.start + i] == first[i * step];
      if (matches || slot.place < 0) return slot;
    }
  }

  Numbers items_;
  std::vector<Slot> slots_;
  int count_ = 0;
};

enum class Weighting : uint8_t { Tf, Idf, TfIdf };

Tensor tfIdfVectorizer(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 1, 2);
  Pool pool(c);
  const Tensor columns = tensorOf(c.numbers("ngram_indexes"), DType::Int32);
  requireCount("ngram_indexes", columns.size(), pool.count());
  const int length = x.shape().back();
  const int shortest = atLeast(1, c.integer("min_gram_length"), "min_gram_length");
  const int longest = std::min<int>(c.integer("max_gram_length"), c.numbers("ngram_counts").size());
  const int skips = c.integer("max_skip_count");
  const std::vector<double> items = numbersOf(x);
  const Tensor counts = zeros(x.shape().with(x.rank() - 1, pool.count()), DType::Float32);
  auto* tally = counts.data<float>();
  for (int at = 0; at < x.size(); ++at) {
    const int left = length - 1 - at % length;
    for (int n = shortest; n <= longest && n - 1 <= left; ++n) {
      // A single item has no gaps, and so is counted once.
      for (int skip = 0; skip <= skips && (n == 1 ? skip == 0 : skip < left / (n - 1)); ++skip) {
        const int place = pool.find(&items[at], n, skip + 1);
        if (place >= 0) ++tally[at / length * pool.count() + place];
      }
    }
  }
  const auto mode = c.choice<Weighting>("mode");
  Tensor scores = mode == Weighting::Idf ? minimum(counts, 1.0) : counts;
  if (mode != Weighting::Tf && c.has("weights"))
    scores = mul(scores, tensorOf(c.numbers("weights"), DType::Float32));
  const int width = checkedSize(static_cast<int64_t>(max(columns, {}, false).item()) + 1);
  return indexAdd(zeros(x.shape().with(x.rank() - 1, width), DType::Float32), -1, columns, scores);
}

SMOLDER_OPERATORS(kTfIdf) = {
    {"TfIdfVectorizer", tfIdfVectorizer,
     "max_gram_length max_skip_count min_gram_length mode=TF|IDF|TFIDF ngram_counts ngram_indexes "
     "pool_int64s "
     "weights",
     kKeepsRank},
};

}  // namespace
}  // namespace smolder::onnx
