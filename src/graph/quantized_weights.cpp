#include "graph/quantized_weights.h"

#include <algorithm>
#include <cstring>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/compare.h"
#include "ops/quant/quantize.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/join.h"
#include "ops/shape/layout.h"
#include "ops/shape/slice.h"

namespace smolder::graph {
namespace {

using ops::Coding;

/// Codes are converted about this many at a time, so that they stay in the cache.
constexpr int kSlabSize = 1 << 17;

bool isWithin(const Tensor& x, int low, int high) {
  return !x || (ops::min(x, {}, false).item() >= low && ops::max(x, {}, false).item() <= high);
}

/// A tensor with its tables, for codes from which `bias` will be taken. Zero points may be missing, or
/// floats.
Tensor withTables(const Dims& shape, int bits, int blockSize, const Tensor& scales, const Tensor& zeroPoints,
                  int bias) {
  Tensor shifts = ops::sub(zeroPoints ? ops::cast(zeroPoints, DType::Float32) : Tensor(0), bias);
  Coding coding = ops::hasAny(ops::ne(shifts, 0)) ? Coding::Affine : Coding::Symmetric;
  if (zeroPoints && isFloat(zeroPoints.dtype()) && coding == Coding::Affine) {
    coding = Coding::Offset;
    shifts = ops::mul(ops::sub(-(1 << (bits - 1)), shifts), scales);
  }
  Tensor packed = ops::emptyQuantized(shape, bits, coding, blockSize > 0 ? 1 : 0,
                                      blockSize > 0 ? std::optional(blockSize) : std::nullopt);
  const Dims groups = ops::tableShape(packed);
  ops::writeTables(packed, ops::expand(scales, groups), ops::expand(shifts, groups));
  return packed;
}

/// `rowsOf(first, count)` gives a slab of int8 or uint8 codes, with the dims in the order of `packed`.
void writeRows(const Tensor& packed, int bias, FunctionRef<Tensor(int, int)> rowsOf) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const int rows = packed.shape()[0];
  const int depth = packed.size() / rows;
  const Tensor matrix = packed.view(Layout::rowMajor({rows, depth}), 0);
  const int step = roundUp(kSlabSize / depth + 1, 64);
  for (int first = 0; first < rows; first += step) {
    const Tensor slab = rowsOf(first, std::min(step, rows - first));
    const Tensor codes = ops::contiguous(ops::permute(slab, packed.layout().memoryOrder()));
    const Tensor words = Tensor::empty({ceilDiv(codes.size(), 8)}, DType::Uint64);
    auto* word = words.data<uint64_t>();
    std::memcpy(word, codes.data(), codes.size());
    // Each byte less the bias, with no borrow from its neighbour: a bias of 128 only flips the top bit.
    const uint64_t flip = bias > 0 ? 0x80 * kEachByte : 0;
    const uint64_t rise = bias > 0 ? (128 - bias) * kEachByte : 0;
    for (const uint64_t* end = word + words.size(); word < end; ++word) *word = (*word + rise) ^ flip;
    kernels::quant::writeCodes(ops::packedOf(matrix), first * depth, codes.size(), words.data<int8_t>());
  }
}

}  // namespace

CodeRange codeRangeOf(const Node& quantize, const Tensor& zeroPoint) {
  // By the values of TensorProto.DataType.
  switch (quantize.integer("output_dtype", 0)) {
    case 21: return {0, 15};
    case 22: return {-8, 7};
    case 25: return {0, 3};
    case 26: return {-2, 1};
    case 3: return {INT8_MIN, INT8_MAX};
    case 4: return {0, UINT16_MAX};
    case 5: return {INT16_MIN, INT16_MAX};
    default: break;
  }
  const DType dtype = zeroPoint ? zeroPoint.dtype() : DType::Uint8;
  if (!isInteger(dtype) || itemSize(dtype) > 2)
    fail(Fault::DType, "the zero point must be an integer of 16 bits or fewer, not {}", dtype);
  const int count = 1 << 8 * itemSize(dtype);
  return isUnsigned(dtype) ? CodeRange{0, count - 1} : CodeRange{-count / 2, count / 2 - 1};
}

Tensor packRows(const Tensor& codes, const Tensor& scales, const Tensor& zeroPoints, int blockSize) {
  const bool isSigned = codes.dtype() == DType::Int8;
  if ((!isSigned && codes.dtype() != DType::Uint8) || codes.size() == 0 || codes.rank() < 2) return {};
  if (blockSize < 0 || (blockSize > 0 && codes.rank() != 2) || !isFloat(scales.dtype())) return {};
  Dims groups{codes.shape()[0]};
  if (blockSize > 0) groups.push(ceilDiv(codes.shape()[1], blockSize));
  const auto fits = [&](const Tensor& table) {
    return table.shape() == groups || (table.size() == 1 && table.rank() < 2);
  };
  if (!fits(scales) || (zeroPoints && (!fits(zeroPoints) || zeroPoints.dtype() != codes.dtype()))) return {};
  // Integers of 4 bits come one to a byte, and in blocks.
  const int low = isSigned ? -8 : 0;
  const int bits =
      blockSize > 0 && isWithin(zeroPoints, low, low + 15) && isWithin(codes, low, low + 15) ? 4 : 8;
  const int bias = isSigned ? 0 : 1 << (bits - 1);
  Tensor packed = withTables(codes.shape(), bits, blockSize, scales, zeroPoints, bias);
  writeRows(packed, bias, [&](int first, int count) { return ops::narrow(codes, 0, first, count); });
  return packed;
}

Tensor unpackBits(const Tensor& bytes, int bits) {
  if (bytes.dtype() != DType::Uint8 || bytes.rank() == 0 || (bits != 2 && bits != 4 && bits != 8))
    fail(Fault::Format, "packed numbers must be of 2, 4 or 8 bits in uint8, not {} in {}", bits,
         bytes.dtype());
  if (bits == 8) return bytes;
  const Tensor source = ops::contiguous(bytes);
  const int perByte = 8 / bits;
  const int length = checkedSize(int64_t{bytes.shape().back()} * perByte);
  Tensor out = Tensor::empty(bytes.shape().with(bytes.rank() - 1, length), DType::Uint8);
  const auto* from = source.data<uint8_t>();
  auto* to = out.data<uint8_t>();
  const uint8_t* end = from + source.size();
  for (; bits == 4 && end - from >= 4; from += 4, to += 8) {
    uint32_t nibbles = 0;
    std::memcpy(&nibbles, from, sizeof nibbles);
    uint64_t spread = (nibbles | uint64_t{nibbles} << 16) & 0x0000ffff0000ffff;
    spread = (spread | spread << 8) & 0x00ff00ff00ff00ff;
    spread = (spread | spread << 4) & 0x0f0f0f0f0f0f0f0f;
    std::memcpy(to, &spread, sizeof spread);
  }
  for (; from < end; ++from)
    for (int shift = 0; shift < 8; shift += bits) *to++ = *from >> shift & ((1 << bits) - 1);
  return out;
}

Tensor weightOfBits(const Node& node, const Tensor& bytes, const Tensor& scales, const Tensor& zeroPoints) {
  const int rows = node.integer("N");
  const int depth = node.integer("K");
  const int bits = node.integer("bits", 4);
  const int blockSize = node.integer("block_size");
  if (rows < 1 || depth < 1 || blockSize < 8 || blockSize % 8 != 0 || (bits != 2 && bits != 4 && bits != 8)) {
    fail(Fault::Format,
         "MatMulNBits needs N and K of 1 or more, blocks of a multiple of 8, and 2, 4 or 8 bits, "
         "not {}, {}, {} and {}",
         rows, depth, blockSize, bits);
  }
  const int blocks = ceilDiv(depth, blockSize);
  const Tensor lines = ops::reshape(bytes, {rows, checkedSize(int64_t{blocks} * (blockSize / 8) * bits)});
  Tensor points =
      zeroPoints ? ops::reshape(zeroPoints, {rows, -1}) : Tensor::weak(DType::Int64, 1 << (bits - 1));
  if (zeroPoints && !isFloat(points.dtype())) points = ops::narrow(unpackBits(points, bits), 1, 0, blocks);
  // Codes of 2 bits are kept in 4.
  const int kept = std::max(bits, 4);
  const int bias = 1 << (kept - 1);
  const Tensor packed =
      withTables({rows, depth}, kept, blockSize, ops::reshape(scales, {rows, blocks}), points, bias);
  writeRows(packed, bias, [&](int first, int count) {
    return ops::narrow(unpackBits(ops::narrow(lines, 0, first, count), bits), 1, 0, depth);
  });
  return ops::transpose(packed);
}

bool canJoinColumns(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape()[0] != b.shape()[0]) return false;
  if (!isQuantized(a.dtype())) return isFloat(a.dtype());
  // Whole panels of columns, each with its own scales, can be copied as they are.
  const auto hasPanels = [](const Tensor& x) {
    const kernels::Scheme& scheme = x.scheme();
    return scheme.isMatrix && !scheme.isPerTensor() && scheme.lines % kernels::kCellSide == 0 &&
           x.layout() == Layout{{scheme.depth, scheme.lines}, {1, scheme.depth}};
  };
  return hasPanels(a) && hasPanels(b) && a.scheme().coding == b.scheme().coding &&
         a.scheme().blockSize == b.scheme().blockSize;
}

Tensor joinColumns(const Tensors& weights) {
  const Tensor& first = weights[0];
  if (!isQuantized(first.dtype())) return ops::cat(weights, 1);
  kernels::Scheme scheme = first.scheme();
  scheme.lines = 0;
  for (const Tensor& weight : weights) scheme.lines += weight.shape()[1];
  const Layout layout{{scheme.depth, scheme.lines}, {1, scheme.depth}};
  Tensor joined({first.dtype(), false, elementCount(layout.shape), layout, scheme},
                Storage::make(scheme.storageBytes()));
  kernels::Packed to = ops::packedOf(joined);
  for (const Tensor& weight : weights) {
    const kernels::Packed from = ops::packedOf(weight);
    const uint32_t entries = from.scheme.tableSize();
    to.codes = std::copy_n(from.codes, from.scheme.codeBytes(), to.codes);
    to.scales = std::copy_n(from.scales, entries, to.scales);
    if (to.shifts != nullptr) to.shifts = std::copy_n(from.shifts, entries, to.shifts);
  }
  return joined;
}

}  // namespace smolder::graph
