#include "kernels/elementwise/map.h"

#include <algorithm>

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

constexpr int kTileElements = 2048;
/// When nothing has to pass through a buffer.
constexpr int kTileElementsInPlace = 16384;
/// Shorter rows are gathered side by side, so that one kernel call covers many.
constexpr int kShortRow = 48;

using Buffer = TileBuffer<kTileElements>;

struct Job {
  MapKernel kernel;
  DType computeType;
  DType resultType;
  const Strided* operands;
  int count;
  const MapParams& params;
};

/// One thread's share of a job.
class Mapper {
 public:
  explicit Mapper(const Job& job) : job_(job) {}

  void run(const Tile& tile) {
    const bool isOneRun = tile.rows == 1 || (tile.cols < kShortRow && tile.planes[0].rowStride == tile.cols);
    Plane inputs[kMaxOperands];
    for (int k = 1; k < job_.count; ++k) inputs[k] = stage(k, tile, isOneRun);

    const int length = isOneRun ? tile.rows * tile.cols : tile.cols;
    const DType outType = job_.operands[0].dtype;
    for (int row = 0; row < (isOneRun ? 1 : tile.rows); ++row) {
      const void* in[kMaxOperands];
      for (int k = 1; k < job_.count; ++k) {
        in[k - 1] = advance(inputs[k].data, row * inputs[k].rowStride, itemSize(job_.computeType));
      }
      char* out = advance(tile.planes[0].data, row * tile.planes[0].rowStride, itemSize(outType));
      if (job_.kernel == nullptr) {
        convert(out, outType, in[0], job_.computeType, length);
      } else if (outType == job_.resultType) {
        job_.kernel(out, in, length, job_.params);
      } else {
        job_.kernel(spare_.bytes, in, length, job_.params);
        convert(out, outType, spare_.bytes, job_.resultType, length);
      }
    }
  }

 private:
  /// Input `k` with contiguous rows in the compute dtype: in place if it has them, else in its buffer.
  Plane stage(int k, const Tile& tile, bool isOneRun) {
    const Plane& plane = tile.planes[k];
    const DType dtype = job_.operands[k].dtype;
    if (dtype == job_.computeType && (isOneRun ? plane.isDense(tile.rows, tile.cols) : plane.colStride == 1))
      return plane;

    char* buffer = buffers_[k - 1].bytes;
    Held& held = held_[k - 1];
    if (held.data == plane.data && held.cols == tile.cols && held.rows >= tile.rows)
      return {buffer, tile.cols, 1};
    held = {plane.data, tile.rows, tile.cols};
    return gatherPlane(buffer, job_.computeType, plane, dtype, tile.rows, tile.cols, spare_.bytes);
  }

  /// What a buffer holds, so that a broadcast input is staged once.
  struct Held {
    const char* data = nullptr;
    int rows = 0;
    int cols = 0;
  };

  const Job& job_;
  Held held_[kMaxOperands - 1];
  Buffer buffers_[kMaxOperands - 1];
  Buffer spare_;
};

}  // namespace

MapKernel MapOp::kernelFor(DType computeType) const {
  switch (computeType) {
    case DType::Float32: return float32;
    case DType::Float64: return float64;
    case DType::Int32: return int32;
    case DType::Int64: return int64;
    case DType::Uint64: return uint64 != nullptr ? uint64 : int64;
    case DType::Float16:
    case DType::Bfloat16: return half;
    default: return narrow[static_cast<int>(computeType)];
  }
}

void map(const MapOp* op, DType computeType, const Dims& shape, const Strided* operands, int count,
         const MapParams& params) {
  const int elements = elementCount(shape);
  if (elements == 0) return;
  const bool givesBool = op != nullptr && op->givesBool;
  const Job job{op != nullptr ? op->kernelFor(computeType) : nullptr,
                computeType,
                givesBool ? DType::Bool : computeType,
                operands,
                count,
                params};
  LoopNest nest(shape, operands, count);
  bool isInPlace = nest.cols() >= kShortRow && operands[0].dtype == job.resultType;
  for (int k = 1; k < count; ++k)
    isInPlace = isInPlace && operands[k].dtype == computeType && nest.colStride(k) == 1;
  int widest = itemSize(computeType);
  for (int k = 0; k < count; ++k) widest = std::max(widest, itemSize(operands[k].dtype));
  // A tile of narrow elements has as many bytes as one of floats.
  const int perFloat = widest < 4 ? 4 / widest : 1;
  // A transposed input fills its buffer, so that the tile is as tall as can be.
  const int buffered = widest == 4 && nest.bringTransposedDimToRows() ? 2 * kTileElements : kTileElements;
  const int tiles = nest.cut((isInPlace ? kTileElementsInPlace : buffered) * perFloat);
  const int cyclesPerVector = count + (op != nullptr ? op->cycles : 0);
  parallelFor(tiles, elements / tiles * cyclesPerVector / (4 * perFloat) + 60, [&](int begin, int end, int) {
    Mapper mapper(job);
    nest.visit(begin, end, [&](const Tile& tile) { mapper.run(tile); });
  });
}

}  // namespace smolder::kernels
