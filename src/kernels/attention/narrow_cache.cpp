#include "kernels/attention/narrow_cache.h"

#include "kernels/gemm/vectors.h"
#include "kernels/window.h"
#include "simd/integer.h"

namespace smolder::kernels {

using namespace simd;

namespace {

/// The features that a reader gives at a time.
constexpr int kStep = 8;

}  // namespace

/// A reader gives the numbers of four positions. A value is its number times `scales`, plus `shifts`.
///
/// float16 bits are only moved into place, which leaves them 2^112 too small. The other factor makes up for
/// most of that, so that products stay far from both ends of the range.
template <bool IsBfloat>
struct NarrowCache::HalfReader {
  static constexpr float kFactor = IsBfloat ? 1 : 0x1p96F;
  static constexpr bool kHasShifts = false;
  static constexpr int kStepBytes = 2 * kStep;

  SMOLDER_INLINE HalfReader(const NarrowCache& cache, int position, int /*feature*/)
      : rowBytes(2 * cache.features_),
        stride(2 * cache.rows_.rowStride),
        next(advance(cache.rows_.data, position, stride)) {}

  SMOLDER_INLINE void nextFour() {
    SMOLDER_EACH(j, 4) rows[j] = advance(next, j, stride);
    next = advance(next, 4, stride);
    // In the products' loop, this would take one register too many.
    for (int offset = 0; !IsBfloat && offset < rowBytes; offset += kStepBytes) {
      const auto doubled = [&](int j) { return as<U16>(load(rows[j] + offset)) << 1; };
      largest = integerMax(
          largest, integerMax(integerMax(doubled(0), doubled(1)), integerMax(doubled(2), doubled(3))));
    }
  }

  SMOLDER_INLINE void read(int j, int offset, F32& first, F32& second) const {
    spreadHalves<IsBfloat>(as<I16>(load(rows[j] + offset)), first, second);
  }

  SMOLDER_INLINE F32 scales() const { return constant(IsBfloat ? 1 : 0x1p16F); }
  SMOLDER_INLINE F32 shifts() const { return F32{}; }
  SMOLDER_INLINE bool wasRight() const { return !any(largest >= 0xf800); }

  int rowBytes;
  int stride;
  const char* next;
  const char* rows[4] = {};
  /// Of the sizes, doubled.
  U16 largest{};
};

struct NarrowCache::CodeReader {
  static constexpr float kFactor = 1;
  static constexpr bool kHasShifts = true;
  static constexpr int kStepBytes = kCellSide * kCellSide;

  SMOLDER_INLINE CodeReader(const NarrowCache& cache, int position, int feature)
      : cache(cache), packed(*cache.codes_), line(cache.line_ + position * cache.lineStep_) {
    const Scheme& scheme = packed.scheme;
    cells = packed.codes + (cache.column_ + position * cache.columnStep_ + feature) * kCellSide;
    panelBytes = scheme.panelBytes();
    panelGroups = scheme.tableIndex(kCellSide, 0);
    group = scheme.tableIndex(0, (cache.column_ + feature) / scheme.groupLength());
  }

  SMOLDER_INLINE void nextFour() {
    SMOLDER_EACH(j, 4) {
      const uint32_t panel = line / kCellSide, row = line % kCellSide;
      rows[j] = advance(cells, static_cast<int>(panel * panelBytes + 4 * row), 1);
      entries[j] = panel * panelGroups + group + row;
      line += cache.lineStep_;
      cells += cache.columnStep_ * kCellSide;
    }
  }

  SMOLDER_INLINE void read(int j, int offset, F32& first, F32& second) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(rows[j] + offset);
    first = convert<F32>(loadBytes(bytes));
    second = convert<F32>(loadBytes(bytes + 4 * kCellSide));
  }

  SMOLDER_INLINE F32 entriesOf(const float* table) const {
    return F32{table[entries[0]], table[entries[1]], table[entries[2]], table[entries[3]]};
  }
  SMOLDER_INLINE F32 scales() const { return entriesOf(packed.scales); }
  SMOLDER_INLINE F32 shifts() const {
    const F32 bias = constant(-128.0F);
    if (packed.shifts == nullptr) return bias * scales();
    const F32 shifts = entriesOf(packed.shifts);
    return packed.scheme.coding == Coding::Offset ? shifts : (bias - shifts) * scales();
  }
  SMOLDER_INLINE static bool wasRight() { return true; }

  const NarrowCache& cache;
  const Packed& packed;
  uint32_t line;
  const uint8_t* cells;
  uint32_t panelBytes;
  uint32_t panelGroups;
  uint32_t group;
  const char* rows[4] = {};
  uint32_t entries[4] = {};
};

SMOLDER_SETUP NarrowCache::NarrowCache(const Matrix& rows, const Packed* codes, int positions, int features)
    : rows_(rows), codes_(codes), features_(features) {
  if (rows.colStride != 1 || features % kStep != 0) return;
  if (codes == nullptr) {
    if (isHalf(rows.dtype)) groupLength_ = features;
    return;
  }
  const Scheme& scheme = codes->scheme;
  if (scheme.bits != 8 || !scheme.isMatrix || rows.rowStride < 0) return;
  const auto first = static_cast<int>(reinterpret_cast<uintptr_t>(rows.data));
  line_ = first / scheme.depth, column_ = first % scheme.depth;
  lineStep_ = rows.rowStride / scheme.depth, columnStep_ = rows.rowStride % scheme.depth;
  const int length = scheme.groupLength();
  const int64_t end = column_ + int64_t{positions - 1} * columnStep_ + features;
  if (end > scheme.depth || (column_ | columnStep_) % kStep != 0) return;
  if (column_ / length == (end - 1) / length) {
    groupLength_ = features;
  } else if (columnStep_ == 0 && length % kStep == 0 && column_ % length == 0 && features % length == 0) {
    groupLength_ = length;
  }
}

template <class Reader, bool AreKeys>
bool NarrowCache::multiplyAs(float* vector, float* scores, int begin, int end) const {
  bool isRight = true;
  for (int feature = 0; feature < features_; feature += groupLength_) {
    Reader reader(*this, begin, feature);
    float* const first = vector + feature;
    float* const last = first + groupLength_;
    F32 querySum{};
    for (const float* at = first; AreKeys && Reader::kHasShifts && at != last; at += 4) querySum += load(at);
    querySum = splat(sumLanes(querySum));
    for (float* four = scores + begin; four != scores + end; four += 4) {
      reader.nextFour();
      F32 v[4] = {};
      F32 a, b;
      int offset = 0;
      if constexpr (AreKeys) {
        for (const float* at = first; at != last; at += kStep, offset += Reader::kStepBytes) {
          const F32 left = load(at) * Reader::kFactor, right = load(at + 4) * Reader::kFactor;
          SMOLDER_EACH(j, 4) {
            reader.read(j, offset, a, b);
            v[j] = madd(b, right, madd(a, left, v[j]));
            pin(v[j]);
          }
        }
        transpose4x4(v[0], v[1], v[2], v[3]);
        F32 result = ((v[0] + v[1]) + (v[2] + v[3])) * reader.scales();
        if (Reader::kHasShifts) result = madd(querySum, reader.shifts(), result);
        if (Reader::kFactor != 1) isRight &= !any(result - result != 0);
        store(four, feature > 0 ? result + load(four) : result);
      } else {
        const F32 weights = load(four) * (reader.scales() * Reader::kFactor);
        const F32 shift = splat(sumLanes(load(four) * reader.shifts()));
        SMOLDER_EACH(j, 4) v[j] = splat(weights[j]);
        for (float* at = first; at != last; at += kStep, offset += Reader::kStepBytes) {
          // Shifts join their own codes first, so that the running sums never hold the codes' bias.
          F32 left = Reader::kHasShifts ? shift : load(at), right = Reader::kHasShifts ? shift : load(at + 4);
          SMOLDER_EACH(j, 4) {
            reader.read(j, offset, a, b);
            left = madd(a, v[j], left), right = madd(b, v[j], right);
            pin(left), pin(right);
          }
          store(at, Reader::kHasShifts ? left + load(at) : left);
          store(at + 4, Reader::kHasShifts ? right + load(at + 4) : right);
        }
      }
    }
    isRight &= reader.wasRight();
  }
  return isRight;
}

bool NarrowCache::multiply(bool areKeys, float* vector, float* scores, int begin, int end) const {
  using Self = NarrowCache;
  static constexpr decltype(&Self::multiplyAs<CodeReader, true>) kKernels[][2] = {
      {&Self::multiplyAs<CodeReader, false>, &Self::multiplyAs<CodeReader, true>},
      {&Self::multiplyAs<HalfReader<false>, false>, &Self::multiplyAs<HalfReader<false>, true>},
      {&Self::multiplyAs<HalfReader<true>, false>, &Self::multiplyAs<HalfReader<true>, true>}};
  const int reader = codes_ != nullptr ? 0 : rows_.dtype == DType::Float16 ? 1 : 2;
  return (this->*kKernels[reader][areKeys])(vector, scores, begin, end);
}

}  // namespace smolder::kernels
