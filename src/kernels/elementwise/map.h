// The elementwise driver. A kernel sees only contiguous runs in a compute dtype: the driver gathers
// strided and broadcast inputs, and widens and narrows other dtypes, a tile at a time.
#pragma once

#include "kernels/loop_nest.h"

namespace smolder::kernels {

/// Numbers that are the same for every element, such as a slope.
struct MapParams {
  double values[4] = {};
};

using MapKernel = void (*)(void* out, const void* const* in, int count, const MapParams& params);

/// One function of elements, in each compute dtype that has it. kernels/elementwise/map_op.h makes these.
struct MapOp {
  MapKernel float32 = nullptr;
  MapKernel float64 = nullptr;
  MapKernel int32 = nullptr;
  MapKernel int64 = nullptr;
  MapKernel uint64 = nullptr;  // If missing, int64 serves.
  MapKernel half = nullptr;    // If missing, float32 serves.
  /// By dtype, from bool to uint32. One that is missing is widened.
  MapKernel narrow[static_cast<int>(DType::Int32)] = {};
  bool givesBool = false;
  uint8_t cycles = 1;  // Per vector, roughly; decides when threads pay.

  /// The dtype that this op computes `dtype` in.
  DType computeType(DType dtype) const {
    if (isHalf(dtype) && half != nullptr) return dtype;
    return dtype < DType::Int32 && narrow[static_cast<int>(dtype)] != nullptr ? dtype : widened(dtype);
  }
  MapKernel kernelFor(DType computeType) const;
};

/// `operands` are the output, which must be dense, and then the inputs. Without `op`, the one input is
/// converted to the output's dtype.
void map(const MapOp* op, DType computeType, const Dims& shape, const Strided* operands, int count,
         const MapParams& params);

}  // namespace smolder::kernels
