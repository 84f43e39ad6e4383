#include "ops/quant/stored.h"

#include "kernels/quant/gguf_blocks.h"
#include "ops/elementwise/cast.h"
#include "ops/quant/quantize.h"

namespace smolder::ops {

Tensor fromFloat8(const Tensor& codes, Float8 format) {
  const Tensor dense = contiguous(codes);
  Tensor out = Tensor::empty(codes.shape(), DType::Bfloat16);
  kernels::widenFloat8(format, dense.data<uint8_t>(), out.data<uint16_t>(), out.size());
  return out;
}

Tensor emptyGguf(const Dims& shape, int type) {
  const kernels::quant::GgufType& found = *kernels::quant::findGgufType(type);
  return emptyQuantized(shape, found.bits, found.hasOffsets ? Coding::Offset : Coding::Symmetric, -1,
                        found.groupLength);
}

void writeGgufBlocks(const Tensor& target, int type, int first, const Tensor& blocks) {
  const kernels::quant::GgufType& found = *kernels::quant::findGgufType(type);
  kernels::quant::writeGgufBlocks(packedOf(target), found, first, blocks.size() / found.bytes,
                                  blocks.data<uint8_t>());
}

}  // namespace smolder::ops
