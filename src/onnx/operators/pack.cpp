// Pack and Unpack: small codes as a stream of bits, lowest first, along one axis.
#include <bit>

#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

/// Each `size` codes are the digits of one number in base `radix`, which takes `width` bits.
struct Grouping {
  explicit Grouping(const Call& c)
      : radix(c.has("bits") ? 1 << std::clamp(c.integer("bits"), 0, 9) : c.integer("radix")),
        size(atLeast(1, c.integer("group_size", 1), "group_size")) {
    if (radix < 2 || radix > 256 || std::pow(radix, size) >= 0x1p63)
      fail(Fault::Argument, "groups of {} codes below {} cannot be packed", size, radix);
    uint64_t span = 1;
    for (int i = 0; i < size; ++i) span *= radix;
    width = std::bit_width(span - 1);
  }

  /// How many words of `dtype` hold `count` codes.
  int wordsFor(int count, DType dtype) const {
    if (dtype != DType::Uint8 && dtype != DType::Uint32)
      fail(Fault::DType, "packed words must be uint8 or uint32, not {}", dtype);
    const int wordBits = 8 * itemSize(dtype);
    return checkedSize((int64_t{ceilDiv(count, size)} * width + wordBits - 1) / wordBits);
  }

  void packRow(uint8_t* bytes, const uint8_t* codes, int count) const {
    for (int64_t first = 0, bit = 0; first < count; first += size) {
      uint64_t number = 0;
      for (int64_t i = std::min<int64_t>(first + size, count); i-- > first;)
        number = number * radix + codes[i];
      for (int i = 0; i < width; ++i, ++bit) bytes[bit >> 3] |= ((number >> i) & 1) << (bit & 7);
    }
  }

  void unpackRow(uint8_t* codes, const uint8_t* bytes, int count) const {
    for (int64_t at = 0, bit = 0; at < count;) {
      uint64_t number = 0;
      for (int i = 0; i < width; ++i, ++bit) number |= uint64_t{(bytes[bit >> 3] >> (bit & 7)) & 1U} << i;
      for (int i = 0; i < size && at < count; ++i, number /= radix) codes[at++] = number % radix;
    }
  }

  int radix;
  int size;
  int width;
};

/// Gives each row along `axis`, and a row of `length` zeros of `dtype`, to `convert`.
Tensor mapRows(const Tensor& x, int axis, int length, DType dtype,
               FunctionRef<void(uint8_t* out, const uint8_t* in)> convert) {
  const Tensor in = contiguous(moveDim(x, axis, -1));
  const Tensor out = zeros(in.shape().with(in.rank() - 1, length), dtype);
  for (int row = 0; row * length < out.size(); ++row) {
    convert(out.data<uint8_t>() + static_cast<size_t>(row) * length * itemSize(dtype),
            in.data<uint8_t>() + static_cast<size_t>(row) * in.shape().back() * itemSize(in.dtype()));
  }
  return moveDim(out, -1, axis);
}

Tensor pack(Call& c) {
  const Grouping grouping(c);
  const int axis = axisOf(c, -1);
  const int count = c[0].shape()[axis];
  const DType dtype = dtypeAttribute(c, "output_type", DType::Uint8);
  return mapRows(cast(c[0], DType::Uint8), axis, grouping.wordsFor(count, dtype), dtype,
                 [&](uint8_t* out, const uint8_t* in) { grouping.packRow(out, in, count); });
}

Tensor unpack(Call& c) {
  const Grouping grouping(c);
  const Tensor& x = c[0];
  const int axis = axisOf(c, -1);
  const int count = checkedSize(clampedToInt(c.scalar(1)));
  requireShape(x, x.shape().with(axis, grouping.wordsFor(count, x.dtype())), "the packed tensor");
  return mapRows(x, axis, count, DType::Uint8,
                 [&](uint8_t* out, const uint8_t* in) { grouping.unpackRow(out, in, count); });
}

SMOLDER_OPERATORS(kPacking) = {
    {"Pack", pack, "axis bits group_size output_type radix", kKeepsRank},
    {"Unpack", unpack, "axis bits group_size radix", kKeepsRank},
};

}  // namespace
}  // namespace smolder::onnx
