// Loops over the vectors of one row. Each body is compiled twice: for whole vectors, and for the row's end.
#pragma once

#include "kernels/rows.h"
#include "runtime/parallel.h"
#include "simd/lanes.h"

#define SMOLDER_BODY __attribute__((always_inline))

namespace smolder::kernels {

/// One vector's place in a row.
template <class T, bool IsWhole>
struct Place {
  using V = simd::Vec<T>;

  /// Lanes past the row's end hold any bits.
  SMOLDER_INLINE V operator()(const T* row) const { return simd::load(row + index); }
  /// A value that is the same all along the row.
  SMOLDER_INLINE V operator()(V value) const { return value; }

  SMOLDER_INLINE void store(T* row, V value) const {
    simd::storeFirst(row + index, value, IsWhole ? simd::kLanes<T> : count);
  }

  /// `value`, with `filler` past the row's end.
  SMOLDER_INLINE V padded(V value, V filler = {}) const {
    if constexpr (IsWhole) return value;
    constexpr int kWords = sizeof(T) / 4;
    return simd::as<V>(simd::I32{0, 1, 2, 3} < count * kWords ? simd::as<simd::I32>(value)
                                                              : simd::as<simd::I32>(filler));
  }

  int index;
  int count = simd::kLanes<T>;
};

template <class T, class Body>
SMOLDER_INLINE void eachVector(int begin, int end, Body body) {
  int i = begin;
  for (; i <= end - simd::kLanes<T>; i += simd::kLanes<T>) body(Place<T, true>{i});
  if (i < end) body(Place<T, false>{i, end - i});
}

template <class T>
struct Pair {
  T first{};
  T second{};
};

SMOLDER_INLINE double totalOf(simd::F32 lanes) { return simd::sumLanes(lanes); }
SMOLDER_INLINE double totalOf(simd::F64 lanes) { return lanes[0] + lanes[1]; }

/// A run of this many elements is summed in their own type, and the runs in float64, so that error does not
/// grow with length.
constexpr int kRun = 512;

template <class Body>
SMOLDER_INLINE void eachRun(int length, Body body) {
  for (int begin = 0, end; begin < length; begin = end) {
    end = length - begin > kRun ? begin + kRun : length;
    body(begin, end);
  }
}

/// Sums the two vectors that `terms` gives at each place.
template <class T, class Terms>
SMOLDER_INLINE Pair<double> sumPairs(int length, Terms terms) {
  Pair<double> totals;
  eachRun(length, [&](int begin, int end) SMOLDER_BODY {
    Pair<simd::Vec<T>> sums;
    eachVector<T>(begin, end, [&](auto at) SMOLDER_BODY {
      const Pair<simd::Vec<T>> next = terms(at);
      sums = {sums.first + at.padded(next.first), sums.second + at.padded(next.second)};
    });
    totals = {totals.first + totalOf(sums.first), totals.second + totalOf(sums.second)};
  });
  return totals;
}

template <class T, class Term>
SMOLDER_INLINE double sumRow(int length, Term term) {
  return sumPairs<T>(length, [&](auto at) SMOLDER_BODY { return Pair<simd::Vec<T>>{term(at)}; }).first;
}

/// Calls `body<T>(index)` for each index below `count`, with the element type of `dtype`, on threads if
/// that pays. `cycles` is the cost of one call.
template <class Body>
SMOLDER_INLINE void eachIndex(DType dtype, int count, int64_t cycles, Body body) {
  parallelFor(count, cycles + 40, [&](int begin, int end, int) {
    for (int index = begin; index < end; ++index) {
      if (dtype == DType::Float32) {
        body.template operator()<float>(index);
      } else {
        body.template operator()<double>(index);
      }
    }
  });
}

template <class Body>
SMOLDER_INLINE void eachRow(const Rows& rows, int cyclesPerVector, Body body) {
  eachIndex(rows.dtype, rows.count, int64_t{rows.length} * cyclesPerVector / 4, body);
}

template <class T>
SMOLDER_INLINE T* rowOf(const void* data, int row, int length) {
  return static_cast<T*>(const_cast<void*>(data)) + static_cast<size_t>(row) * length;
}

}  // namespace smolder::kernels
