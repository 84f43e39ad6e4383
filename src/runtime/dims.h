// A list with one number per dim: a shape, strides, or a set of dims.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace smolder {

constexpr int kMaxRank = 8;

/// Growing past `kMaxRank` is a ShapeError.
class Dims {
 public:
  // The compiler's own versions of these use memory.copy and memory.fill, which engines run as slow calls.
  Dims() noexcept;
  Dims(const Dims& other) noexcept;
  Dims& operator=(const Dims& other) noexcept;
  Dims(std::initializer_list<int> values);
  static Dims filled(int count, int value);
  /// 0, 1, ..., `count` - 1.
  static Dims upTo(int count);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int& operator[](int index) { return values_[index]; }
  int operator[](int index) const { return values_[index]; }
  int& back() { return values_[size_ - 1]; }
  int back() const { return values_[size_ - 1]; }
  int* begin() { return values_; }
  int* end() { return values_ + size_; }
  const int* begin() const { return values_; }
  const int* end() const { return values_ + size_; }
  bool operator==(const Dims& other) const;
  bool contains(int value) const;

  void push(int value);
  void insert(int index, int value);
  void erase(int index);

  /// A copy with one entry replaced.
  Dims with(int index, int value) const;
  /// The entries from `first` up to `last`.
  Dims slice(int first, int last) const;
  /// These entries, then those of `other`.
  Dims operator+(const Dims& other) const;
  /// The entries at the positions in `order`.
  Dims pick(const Dims& order) const;

  /// Where the fields lie, for a host that reads them in place.
  static constexpr int sizeOffset() { return offsetof(Dims, size_); }
  static constexpr int valuesOffset() { return offsetof(Dims, values_); }

 private:
  int size_;
  int values_[kMaxRank];
};

/// The product of a shape. A negative size, or 2^31 elements or more, is a ShapeError.
int elementCount(const Dims& shape);

/// A size worked out in 64 bits, once it is known to fit a dim.
int checkedSize(int64_t size);

Dims rowMajorStrides(const Dims& shape);

/// A dim in [-rank, rank), counted from the front. Rank 0 takes 0 and -1, as in PyTorch.
int normalizeDim(int dim, int rank);

/// The same for several dims, which must differ.
Dims normalizeDims(const Dims& dims, int rank);

Dims broadcastShapes(const Dims& a, const Dims& b);

constexpr int ceilDiv(int a, int b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int roundUp(int a, int multiple) { return ceilDiv(a, multiple) * multiple; }

}  // namespace smolder
