// The one strided loop: walks several operands of one shape in two-dimensional tiles.
#pragma once

#include <cstdint>

#include "runtime/dims.h"
#include "runtime/dtype.h"
#include "runtime/function_ref.h"

namespace smolder::kernels {

constexpr int kMaxOperands = 5;

/// Elements laid out over a shape that is given separately. Strides count elements, and may be 0 or negative.
struct Strided {
  void* data;
  DType dtype;
  Dims strides;
};

/// The address `count` elements on. The distance may pass 2 GiB, which a pointer difference cannot.
inline char* advance(const void* data, int count, int itemSize) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(data) +
                                 static_cast<uintptr_t>(count) * itemSize);
}

/// One operand's part of a tile.
struct Plane {
  char* data;
  int rowStride;
  int colStride;

  bool isDense(int rows, int cols) const { return colStride == 1 && (rows == 1 || rowStride == cols); }
  Plane transposed() const { return {data, colStride, rowStride}; }
};

/// Room for a tile of any dtype, and for a kernel to read past its end.
template <int Elements>
struct alignas(16) TileBuffer {
  char bytes[8 * (Elements + 16)];
};

struct Tile {
  int rows;
  int cols;
  Plane planes[kMaxOperands];
};

/// Dims of size 1 are dropped, the rest are put in the first operand's memory order, and neighbours that
/// every operand steps through evenly are merged. The innermost dim gives a tile's columns.
class LoopNest {
 public:
  /// `shape` must not be empty of elements.
  LoopNest(const Dims& shape, const Strided* operands, int count);

  /// Cuts the nest into tiles of at most `elements`, and gives how many there are. Columns come first,
  /// unless `isTall` asks for several rows in each tile.
  int cut(int elements, bool isTall = false);

  int cols() const { return loops_[0].size; }
  /// How far an operand moves from one column to the next.
  int colStride(int operand) const { return loops_[0].strides[operand]; }
  /// The loops, from the innermost.
  int depth() const { return depth_; }
  int size(int level) const { return loops_[level].size; }
  int stride(int level, int operand) const { return loops_[level].strides[operand]; }

  /// If an input steps by 1 along an outer loop, and jumps along the columns, makes that loop the rows.
  bool bringTransposedDimToRows();

  /// Visits the tiles numbered from `begin` up to `end`.
  void visit(int begin, int end, FunctionRef<void(const Tile&)> body) const;

 private:
  struct Loop {
    int size;
    int strides[kMaxOperands];
  };

  const Strided* operands_;
  int count_;
  int depth_ = 0;
  int tileCols_ = 1;
  int tileRows_ = 1;
  Loop loops_[kMaxRank];  // Innermost first; there are always at least two.
};

}  // namespace smolder::kernels
