// The same values, or the same bits, in another dtype.
#include "onnx/operators/support.h"
#include "ops/elementwise/logic.h"

namespace smolder::onnx {
namespace {

/// The values of `TensorProto.DataType` that are held one to a byte.
enum NarrowType : uint8_t { kUint4 = 21, kInt4 = 22, kUint2 = 25, kInt2 = 26 };

int spareBits(int dataType) {
  return dataType == kUint4 || dataType == kInt4 ? 4 : dataType == kUint2 || dataType == kInt2 ? 6 : 0;
}

Tensor castTo(const Call& c, int to) {
  Tensor y = cast(c[0], dtypeOf(to));
  const int spare = spareBits(to);
  if (spare == 0) return y;
  // An integer wraps. What a float out of range gives is undefined, and is 0 in ONNX's reference.
  const Tensor wrapped = shiftRight(shiftLeft(y, spare), spare);
  return isFloat(c[0].dtype()) ? mul(wrapped, eq(wrapped, ops::trunc(c[0]))) : wrapped;
}

/// The loader adds `output_dtype` where the second input was declared with 4 or 2 bits.
Tensor castLike(Call& c) {
  return c.has("output_dtype") ? castTo(c, c.integer("output_dtype")) : cast(c[0], c[1].dtype());
}

Tensor bitCast(Call& c) {
  const DType dtype = dtypeOf(c.integer("to"));
  const Tensor& x = c[0];
  if (itemSize(dtype) != itemSize(x.dtype()) || isQuantized(x.dtype()) || spareBits(c.integer("to")) > 0)
    fail(Fault::DType, "{} and {} must have the same number of bits", x.dtype(), dtype);
  // Kernels count on a bool being 0 or 1.
  if (dtype == DType::Bool) return cast(x, dtype);
  Tensor out = Tensor::empty(x.shape(), dtype);
  std::copy_n(contiguous(x).data<char>(), static_cast<size_t>(x.size()) * itemSize(dtype), out.data<char>());
  return out;
}

// `saturate` and `round_mode` bear only on 8-bit floats, which are refused.
SMOLDER_OPERATORS(kCasts) = {
    {"Cast", [](Call& c) { return castTo(c, c.integer("to")); }, "to saturate round_mode=up|down|nearest",
     kElementwise | kChangesDType, 1, checkDTypes},
    {"CastLike", castLike, "output_dtype saturate round_mode=up|down|nearest", kKeepsShape},
    {"BitCast", bitCast, "to", kKeepsShape, 1, checkDTypes},
};

}  // namespace
}  // namespace smolder::onnx
