// The complex transform of a length with only small prime factors.
#pragma once

#include <cstdint>

#include "kernels/fft/complex.h"

namespace smolder::kernels::fft {

bool isSmooth(int length);

/// Writes `exp(-2 pi i * turn / whole)` at `at`.
template <class T>
void setRoot(Planes<T> table, int at, uint64_t turn, uint64_t whole);

/// Elements in each plane of the table for a length.
int tableLength(int length);

template <class T>
void fillTable(Planes<T> table, int length);

/// The forward transform of `data`. Both it and `spare` are written over; afterwards `data` names the result.
template <class T>
void transform(Planes<T>& data, Planes<T>& spare, int length, Planes<T> table);

}  // namespace smolder::kernels::fft
