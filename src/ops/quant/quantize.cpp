#include "ops/quant/quantize.h"

#include "autodiff/record.h"
#include "ops/elementwise/cast.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

using kernels::Scheme;

const Scheme& schemeOf(const Tensor& x) {
  if (!isQuantized(x.dtype()))
    fail(Fault::DType, "needs a quantized tensor, not {}; see quantize()", x.dtype());
  return x.scheme();
}

Tensor checkedTable(const Tensor& table, const Dims& shape, const Dims& order) {
  if (!table || table.shape() != shape)
    fail(Fault::Format, "the scales and zero points must have shape {}", shape);
  return inOrder(cast(table, DType::Float32),
                 shape.size() == order.size() ? order : Dims::upTo(shape.size()));
}

}  // namespace

Tensor emptyQuantized(const Dims& shape, int bits, Coding coding, std::optional<int> dim,
                      std::optional<int> blockSize) {
  if (bits != 8 && bits != 4) fail(Fault::Argument, "bits must be 8 or 4, not {}", bits);
  if (blockSize && *blockSize < 1) fail(Fault::Argument, "blockSize must be 1 or more, not {}", *blockSize);
  Scheme scheme{.bits = static_cast<uint8_t>(bits), .coding = coding, .dim = -1};
  const int axis = normalizeDim(dim.value_or(-1), shape.size());
  if ((dim || blockSize) && !shape.empty()) {
    scheme.dim = static_cast<int8_t>(axis);
    scheme.blockSize = blockSize.value_or(0);
  }
  return emptyCodes(shape, scheme);
}

Tensor quantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                std::optional<int> blockSize) {
  requireFloat(x);
  Tensor out = emptyQuantized(x.shape(), bits, coding, dim, blockSize);
  const Tensor values = inOrder(cast(x.detached(), DType::Float32), out.layout().memoryOrder());
  if (!kernels::quant::encode(packedOf(out), values.data<float>()))
    fail(Fault::Argument, "the tensor holds NaN or infinity; every value must be finite in float32");
  return record(std::move(out)).refusing(x, "quantize() rounds; fakeQuantize() passes the gradient through");
}

Tensor fakeQuantize(const Tensor& x, int bits, Coding coding, std::optional<int> dim,
                    std::optional<int> blockSize) {
  return record(dequantize(quantize(x.detached(), bits, coding, dim, blockSize))).wrt(x);
}

Tensor dequantize(const Tensor& x) {
  if (!x || !isQuantized(x.dtype())) return x;
  return record(decoded(x)).wrt(x);
}

Tensor intRepr(const Tensor& x) {
  schemeOf(x);
  return codesOf(x);
}

Tensor scales(const Tensor& x) {
  schemeOf(x);
  return scalesOf(x);
}

Tensor zeroPoints(const Tensor& x) {
  const Scheme& scheme = schemeOf(x);
  const int otherwise = scheme.coding == Coding::Symmetric ? 0 : -scheme.bias();
  return cast(tableOf(Facet::Shift, x, scheme.coding == Coding::Affine, otherwise), DType::Int32);
}

Tensor offsets(const Tensor& x) { return tableOf(Facet::Shift, x, schemeOf(x).coding == Coding::Offset, 0); }

void writeTables(const Tensor& target, const Tensor& scales, const Tensor& shifts) {
  const Dims order = target.layout().memoryOrder();
  const Dims groups = tableShape(target);
  const bool hasShifts = target.scheme().coding != Coding::Symmetric;
  writeGroups(target, 0, checkedTable(scales, groups, order),
              hasShifts ? checkedTable(shifts, groups, order) : Tensor());
}

}  // namespace smolder::ops
