#include "runtime/dims.h"

#include <utility>

#include "runtime/error.h"
#include "simd/simd.h"

namespace smolder {

Dims::Dims() noexcept : size_(0) {
  simd::store(values_, simd::I32{});
  simd::store(values_ + 4, simd::I32{});
}

Dims::Dims(const Dims& other) noexcept { *this = other; }

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): each word is read before it is written.
Dims& Dims::operator=(const Dims& other) noexcept {
  size_ = other.size_;
  simd::store(values_, simd::load(other.values_));
  simd::store(values_ + 4, simd::load(other.values_ + 4));
  return *this;
}

Dims::Dims(std::initializer_list<int> values) : Dims() {
  for (const int value : values) push(value);
}

Dims Dims::filled(int count, int value) {
  Dims dims;
  while (dims.size() < count) dims.push(value);
  return dims;
}

Dims Dims::upTo(int count) {
  Dims dims;
  while (dims.size() < count) dims.push(dims.size());
  return dims;
}

bool Dims::operator==(const Dims& other) const {
  if (size_ != other.size_) return false;
  for (int i = 0; i < size_; ++i) {
    if (values_[i] != other[i]) return false;
  }
  return true;
}

bool Dims::contains(int value) const {
  int count = 0;
  for (const int entry : *this) count += entry == value ? 1 : 0;
  return count > 0;
}

void Dims::push(int value) {
  if (size_ == kMaxRank) fail(Fault::Shape, "a tensor has at most {} dims", kMaxRank);
  values_[size_++] = value;
}

void Dims::insert(int index, int value) {
  push(value);
  for (int i = size_ - 1; i > index; --i) std::swap(values_[i], values_[i - 1]);
}

void Dims::erase(int index) {
  for (int i = index + 1; i < size_; ++i) std::swap(values_[i - 1], values_[i]);
  --size_;
}

Dims Dims::with(int index, int value) const {
  Dims copy = *this;
  copy[index] = value;
  return copy;
}

Dims Dims::slice(int first, int last) const {
  Dims part;
  for (int i = first; i < last; ++i) part.push(values_[i]);
  return part;
}

Dims Dims::operator+(const Dims& other) const {
  Dims joined = *this;
  for (const int value : other) joined.push(value);
  return joined;
}

Dims Dims::pick(const Dims& order) const {
  Dims picked = order;
  for (int& entry : picked) entry = values_[entry];
  return picked;
}

int elementCount(const Dims& shape) {
  // Sizes of 0 are left out of the limit, so that strides and reduced shapes fit too.
  int64_t count = 1;
  bool isEmpty = false;
  for (const int size : shape) {
    if (size < 0) fail(Fault::Shape, "shape {} has a negative size", shape);
    isEmpty |= size == 0;
    count *= size == 0 ? 1 : size;
    if (count > INT32_MAX)
      fail(Fault::Shape, "shape {} is too large; a tensor has fewer than 2^31 elements", shape);
  }
  return isEmpty ? 0 : static_cast<int>(count);
}

int checkedSize(int64_t size) {
  if (size < 0 || size > INT32_MAX)
    fail(Fault::Shape, "a dim would have size {}; it must be from 0 to 2^31 - 1", size);
  return static_cast<int>(size);
}

Dims rowMajorStrides(const Dims& shape) {
  Dims strides = shape;
  unsigned stride = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    strides[dim] = static_cast<int>(stride);
    stride *= shape[dim];
  }
  return strides;
}

int normalizeDim(int dim, int rank) {
  const int count = rank > 0 ? rank : 1;
  if (dim < -count || dim >= count) {
    fail(Fault::Index, "dim {} is out of range; it must be from {} to {}", dim, -count, count - 1);
  }
  return dim < 0 ? dim + count : dim;
}

Dims normalizeDims(const Dims& dims, int rank) {
  Dims normalized;
  for (const int dim : dims) {
    const int positive = normalizeDim(dim, rank);
    if (normalized.contains(positive)) fail(Fault::Argument, "{} names dim {} twice", dims, positive);
    normalized.push(positive);
  }
  return normalized;
}

Dims broadcastShapes(const Dims& a, const Dims& b) {
  const bool aIsLonger = a.size() >= b.size();
  Dims shape = aIsLonger ? a : b;
  int* size = shape.end() - (aIsLonger ? b : a).size();
  for (const int other : aIsLonger ? b : a) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      fail(Fault::Shape,
           "shapes {} and {} do not broadcast; counted from the last dim, sizes must match or be 1", a, b);
    }
    ++size;
  }
  return shape;
}

}  // namespace smolder
