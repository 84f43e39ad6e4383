#include "kernels/index/index.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/gemm/vectors.h"
#include "kernels/reduce/reducers.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Slices of up to this many bytes are copied as whole vectors, each over the start of the next.
constexpr int kShortSliceBytes = 256;

/// The slices from `begin` up to `end` of the result, where each is one element.
template <class T>
void takeElements(void* out, const Strided& from, const int32_t* positions, int length, int begin, int end) {
  const int outerStride = from.strides[0], stride = from.strides[1];
  const T* source = static_cast<const T*>(from.data) + begin / length * outerStride;
  T* to = static_cast<T*>(out) + begin;
  for (int first = begin % length, left = end - begin; left > 0; first = 0, source += outerStride) {
    const int count = std::min(length - first, left);
    const int32_t* position = positions + first;
    const T* last = to + count;
    // Wasm has no gather, but the loop's own counting can be shared by four.
    for (; stride == 1 && last - to >= 4; to += 4, position += 4)
      SMOLDER_EACH(j, 4) to[j] = source[position[j]];
    while (to != last) *to++ = source[*position++ * stride];
    left -= count;
  }
}

using PutSlices = void (*)(void* target, const void* values, const int32_t* positions, int count, int inner);

template <class T, class Way = void>
void putSlices(void* target, const void* values, const int32_t* positions, int count, int inner) {
  const T* from = static_cast<const T*>(values);
  for (int i = 0; i < count; ++i) {
    T* to = static_cast<T*>(target) + positions[i] * inner;
    int col = 0;
    if constexpr (std::is_void_v<Way>) {
      for (; col + kLanes<T> <= inner; col += kLanes<T>) store(to + col, load(from + col));
      for (; col < inner; ++col) to[col] = from[col];
    } else {
      for (; col + kLanes<T> <= inner; col += kLanes<T>)
        store(to + col, Way::join(load(to + col), load(from + col)));
      for (; col < inner; ++col) to[col] = Way::join(to[col], from[col]);
    }
    from += inner;
  }
}

template <class T>
PutSlices combining(Combine combine) {
  if (combine == Combine::Add) return putSlices<T, Add<T, T, T>>;
  return combine == Combine::Max ? putSlices<T, Pick<T, true>> : putSlices<T, Pick<T, false>>;
}

PutSlices putterFor(DType dtype, Combine combine) {
  if (combine == Combine::Replace) {
    constexpr PutSlices kBySize[] = {putSlices<uint8_t>, putSlices<uint16_t>, putSlices<uint32_t>,
                                     putSlices<uint64_t>};
    return kBySize[__builtin_ctz(itemSize(dtype))];
  }
  switch (dtype) {
    case DType::Float32: return combining<float>(combine);
    case DType::Float64: return combining<double>(combine);
    case DType::Int32: return combining<int32_t>(combine);
    case DType::Int64: return combining<int64_t>(combine);
    default: return combining<uint64_t>(combine);
  }
}

}  // namespace

int normalizeIndices(int32_t* out, const void* in, DType dtype, int count, int size) {
  int i = 0;
  for (const auto* words = static_cast<const int32_t*>(in); dtype != DType::Uint64 && i + 4 <= count;
       i += 4) {
    I32 indices;
    if (dtype == DType::Int32) {
      indices = load(words + i);
    } else {
      const I32 a = load(words + 2 * i), b = load(words + 2 * i + 4);
      indices = shuffle<0, 2, 4, 6>(a, b);
      if (any(shuffle<1, 3, 5, 7>(a, b) ^ (indices >> 31))) break;
    }
    const I32 positions = indices + ((indices >> 31) & size);
    if (any(as<U32>(positions) >= static_cast<uint32_t>(size))) break;
    store(out + i, positions);
  }
  for (; i < count; ++i) {
    const int64_t index =
        dtype == DType::Int32 ? static_cast<const int32_t*>(in)[i] : static_cast<const int64_t*>(in)[i];
    if (index >= size || index < (dtype == DType::Uint64 ? 0 : -size)) return i;
    out[i] = static_cast<int32_t>(index < 0 ? index + size : index);
  }
  return -1;
}

void positionsToOffsets(int32_t* out, const int32_t* positions, const Dims& shape, const Dims& strides,
                        int dim) {
  if (shape.contains(0)) return;
  // The second operand has one-byte elements and starts at address 0, so its addresses are the offsets.
  const Strided operands[] = {{out, DType::Int32, rowMajorStrides(shape)},
                              {nullptr, DType::Uint8, strides.with(dim, 0)}};
  const int dimStride = strides[dim];
  LoopNest nest(shape, operands, 2);
  nest.visit(0, nest.cut(1 << 16), [&](const Tile& tile) {
    const auto [base, rowStride, colStride] = tile.planes[1];
    const int cols = tile.cols;
    for (int row = 0; row < tile.rows; ++row) {
      int32_t* to = reinterpret_cast<int32_t*>(tile.planes[0].data) + row * tile.planes[0].rowStride;
      const int32_t* from = positions + (to - out);
      I32 offsets = I32{0, 1, 2, 3} * colStride + (reinterpret_cast<int32_t>(base) + row * rowStride);
      for (int col = 0; col < cols; col += 4, offsets += 4 * colStride) {
        storeFirst(to + col, offsets + load(from + col) * dimStride, cols - col);
      }
    }
  });
}

void take(void* out, const Along& along, const Strided& from, const int32_t* positions) {
  if (along.inner == 0) return;
  const int size = itemSize(from.dtype);
  constexpr decltype(&takeElements<uint8_t>) kBySize[] = {takeElements<uint8_t>, takeElements<uint16_t>,
                                                          takeElements<uint32_t>, takeElements<uint64_t>};
  parallelFor(along.outer * along.length, 3 + along.inner / 2, [&](int begin, int end, int) {
    const auto [_, length, inner] = along;
    if (inner == 1) return kBySize[__builtin_ctz(size)](out, from, positions, length, begin, end);
    const bool isShort = from.strides[2] == 1 && inner <= kShortSliceBytes / size;
    // The last few would spill past this range.
    const int shortEnd = isShort ? end - 8 : 0, bytes = inner * size;
    const int outerStride = from.strides[0], stride = from.strides[1];
    const char* source = advance(from.data, begin / length * outerStride, size);
    char* to = advance(out, begin * inner, size);
    for (int item = begin, at = begin % length; item < end; ++item, to += bytes) {
      char* slice = advance(source, positions[at] * stride, size);
      if (item < shortEnd) {
        for (int i = 0; i < bytes; i += 16) store(to + i, load(slice + i));
      } else {
        copyPlane({to, 0, 1}, {slice, 0, from.strides[2]}, 1, inner, size);
      }
      if (++at == length) at = 0, source = advance(source, outerStride, size);
    }
  });
}

void put(void* target, const Along& along, DType dtype, const void* values, const int32_t* positions,
         int count, Combine combine) {
  const PutSlices putter = putterFor(dtype, combine);
  parallelFor(along.outer, int64_t{count} * (3 + along.inner / 2), [&](int begin, int end, int) {
    for (int outer = begin; outer < end; ++outer) {
      putter(advance(target, outer * along.length * along.inner, itemSize(dtype)),
             advance(values, outer * count * along.inner, itemSize(dtype)), positions, count, along.inner);
    }
  });
}

void coordinatesOfTrue(int32_t* out, const uint8_t* mask, const Dims& shape, int trueCount) {
  const int last = shape.size() - 1;
  if (last < 0) return;
  const int cols = shape[last];
  int at[kMaxRank] = {};
  for (const int32_t* end = out + trueCount * shape.size(); out < end; mask += cols) {
    for (int first = 0; first < cols; first += 16) {
      uint32_t bits = laneBits(load(mask + first) != 0);
      if (cols - first < 16) bits &= (1U << (cols - first)) - 1;
      for (; bits != 0; bits &= bits - 1) {
        for (int dim = 0; dim < last; ++dim) *out++ = at[dim];
        *out++ = first + __builtin_ctz(bits);
      }
    }
    for (int dim = last - 1; dim >= 0 && ++at[dim] == shape[dim]; --dim) at[dim] = 0;
  }
}

}  // namespace smolder::kernels
