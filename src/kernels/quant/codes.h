// Writing and reading quantized storage. Elements are named by their place in the scheme's matrix.
#pragma once

#include "kernels/loop_nest.h"
#include "kernels/quant/scheme.h"

namespace smolder::kernels::quant {

/// Fills a storage from its dense values. Gives false if one of them is not finite.
bool encode(const Packed& to, const float* values);

void writeCodes(const Packed& to, int first, int count, const int8_t* codes);

/// The same, where `first` counts in the row-major order of a view, of rank 1 or more.
void writeViewCodes(const Packed& to, const Dims& shape, const Dims& strides, int first, int count,
                    const int8_t* codes);

/// Groups count along each line in turn. `shifts` is read only if the coding has them.
void writeGroups(const Packed& to, int first, int count, const float* scales, const float* shifts);

/// What to read for each element: a float32, but for its code, which is an int8.
enum class Facet : uint8_t { Value, Code, Scale, Shift };

/// Reads a strided view into `out`.
void decode(Facet facet, const Packed& from, const Dims& shape, const Dims& strides, int offset,
            const Strided& out);

/// The values of `count` neighbouring elements. It may write 15 floats past them.
void decodeValues(float* out, const Packed& from, int first, int count);

/// Cuts a run of elements where its group changes, for `body(done, count, tableIndex)`.
template <class Body>
void forEachGroup(const Scheme& scheme, int first, int count, Body body) {
  if (scheme.isPerTensor()) return body(0, count, 0);
  const int length = scheme.groupLength();
  const int step = scheme.isMatrix ? kCellSide : 1;
  int line = first / scheme.depth;
  int column = first % scheme.depth;
  int left = length - column % length;
  uint32_t index = scheme.tableIndex(line, column / length);
  for (int done = 0; done < count; left = length) {
    if (left > scheme.depth - column) left = scheme.depth - column;
    body(done, left < count - done ? left : count - done, index);
    done += left;
    column += left;
    index += step;
    if (column < scheme.depth) continue;
    column = 0;
    index = scheme.tableIndex(++line, 0);
  }
}

}  // namespace smolder::kernels::quant
