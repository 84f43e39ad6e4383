// A reflector is `I - v * transpose(v)`, where `v` has length root 2, or is zero. A product of several is
// `I - V * inverse(T) * transpose(V)`, where `T` is the unit upper triangle of `transpose(V) * V`, so
// reflectors are applied a block at a time, by products.
#include "kernels/linalg/orthogonal.h"

#include <algorithm>
#include <cmath>

#include "kernels/linalg/bands.h"
#include "kernels/linalg/triangular.h"

namespace smolder::kernels::linalg {
namespace {

constexpr int kBlock = 16;

/// Writes the column `v` that reflects the column `x` onto its first axis, and gives what lands there.
double makeReflector(const Matrix x, const Matrix v) {
  double scale = 1, first, squares;
  for (;;) {
    first = x.get(0) * scale;
    squares = 0;
    for (int row = 1; row < x.rows; ++row) squares += x.get(row) * scale * (x.get(row) * scale);
    // Squares of float64 can leave its range. Scaling by a power of two is exact.
    const double total = squares + first * first;
    if (scale != 1 || (total > 0x1p-800 && total < 0x1p800)) break;
    scale = total < 1 ? 0x1p600 : 0x1p-600;
  }
  const double length = std::copysign(std::sqrt(squares + first * first), first);
  const double factor = squares == 0 ? 0 : 1 / std::sqrt((first + length) * length);
  v.set(0, 0, squares == 0 ? 0 : (first + length) * factor);
  for (int row = 1; row < x.rows; ++row) v.set(row, 0, x.get(row) * scale * factor);
  return squares == 0 ? x.get(0) : -length / scale;
}

/// Applies the reflectors in the columns of `v` to `c`: the first one first, or with `isBackward`, last.
void reflect(const Matrix& v, const Matrix& c, bool isBackward, Arena arena) {
  const Matrix across = v.transposed();
  const Matrix shares = arena.zeros(v.cols, c.cols, c);
  addProduct(shares, 1, across, c);
  if (v.cols > 1) {
    const Matrix overlaps = arena.zeros(v.cols, v.cols, c);
    addProduct(overlaps, 1, across, v);
    solveTriangular(overlaps, isBackward, true, shares);
  }
  addProduct(c, -1, v, shares);
}

/// The leading columns of the product of the reflectors in `v`, whose column `j` starts at row `j`.
void formProduct(const Matrix& v, const Matrix& q, Arena arena) {
  setIdentity(q);
  for (int first = (v.cols - 1) & -kBlock; first >= 0; first -= kBlock)
    reflect(v.from(first, first).colsAt(0, std::min(kBlock, v.cols - first)), q.from(first, first), true,
            arena);
}

/// The same for square ones, transposed. `spare` is written over.
void formRows(const Matrix& v, const Matrix& rows, const Matrix& spare, Arena arena) {
  formProduct(v, spare, arena);
  copy(rows, spare.transposed());
}

/// Reflects column `j` of `a` onto the diagonal, and the next `following` columns with it.
double reduceColumn(const Matrix& a, const Matrix& v, int j, int following, Arena arena) {
  const Matrix reflector = v.from(j, j).colsAt(0);
  const double diagonal = makeReflector(a.from(j, j), reflector);
  reflect(reflector, a.block(j, j + 1, a.rows - j, following), false, arena);
  return diagonal;
}

/// Finds the reflector that takes row `j` of `a` onto the element after the diagonal, and gives that element.
/// It goes in `row`, and in column `j + 1` of `v`.
double reduceRow(const Matrix& a, const Matrix& v, int j, const Matrix& row) {
  const double beside = makeReflector(a.from(j, j + 1).transposed(), row.transposed());
  copy(v.from(j + 1, j + 1).colsAt(0), row.transposed());
  return beside;
}

}  // namespace

uint64_t arenaBytes(int rows, int cols, int itemSize) {
  const uint64_t least = std::min(rows, cols);
  const uint64_t reflectors = least * (least + rows);
  const uint64_t shares = std::min<uint64_t>(kBlock, least) * (uint64_t{kBlock} + cols);
  return (reflectors + shares + 8 * least + rows) * itemSize + 64;
}

void factorQr(const Matrix& a, const Matrix& q, const Matrix& r, Arena arena) {
  const Matrix v = arena.zeros(a.rows, q.cols, a);
  for (int first = 0; first < v.cols; first += kBlock) {
    const int end = std::min(first + kBlock, v.cols);
    for (int j = first; j < end; ++j) a.set(j, j, reduceColumn(a, v, j, end - j - 1, arena));
    if (end < a.cols) reflect(v.from(first, first).colsAt(0, end - first), a.from(first, end), false, arena);
  }
  setIdentity(r);
  for (int j = 0; j < r.rows; ++j) copy(r.from(j, j).rowsAt(0), a.from(j, j));
  formProduct(v, q, arena);
}

bool factorEigen(const Matrix& a, const Matrix& values, const Matrix& vectors, Arena arena) {
  const int n = a.rows;
  const Band band = {arena.doubles(n), arena.doubles(n), n};
  const Matrix v = arena.zeros(n, n, a);
  for (int j = 1; j < n; ++j) copy(a.block(0, j, j, 1), a.rowsAt(j).transposed());
  for (int j = 0; j < n; ++j) {
    band.diagonal[j] = a.get(j, j);
    if (j + 1 == n) break;
    // With p = rest * v and w = p - v * dot(p, v) / 2, reflecting both sides takes away v w' + w v'.
    const Matrix rest = a.from(j + 1, j + 1);
    Arena room = arena;
    const Matrix vwv = room.zeros(3, rest.cols, a);
    const Matrix reflector = vwv.rowsAt(0), w = vwv.rowsAt(1), dot = room.zeros(1, 1, a);
    band.beside[j] = reduceRow(a, v, j, reflector);
    copy(vwv.rowsAt(2), reflector);
    addProduct(w.transposed(), 1, rest, reflector.transposed());
    addProduct(dot, 1, w, reflector.transposed());
    divide(dot, 2);
    addProduct(w, -1, dot, reflector);
    addProduct(rest, -1, vwv.rowsAt(0, 2).transposed(), vwv.rowsAt(1, 2));
  }
  formRows(v, vectors, a, arena);
  return diagonalize(band, values, vectors, nullptr);
}

bool factorSingular(const Matrix& a, const Matrix& left, const Matrix& values, const Matrix& right,
                    Arena arena) {
  const int n = a.cols;
  const Band band = {arena.doubles(n), arena.doubles(n), n};
  const Matrix ofColumns = arena.zeros(a.rows, n, a), ofRows = arena.zeros(n, n, a);
  for (int j = 0; j < n; ++j) {
    band.diagonal[j] = reduceColumn(a, ofColumns, j, n - j - 1, arena);
    if (j + 1 == n) break;
    const Matrix rest = a.from(j + 1, j + 1);
    Arena room = arena;
    const Matrix reflector = room.zeros(1, rest.cols, a), shares = room.zeros(rest.rows, 1, a);
    band.beside[j] = reduceRow(a, ofRows, j, reflector);
    addProduct(shares, 1, rest, reflector.transposed());
    addProduct(rest, -1, shares, reflector);
  }
  if (left.cols > 0) {
    formRows(ofColumns, left, a, arena);
    formRows(ofRows, right, a, arena);
  }
  return diagonalize(band, values, right, &left);
}

}  // namespace smolder::kernels::linalg
