#include "primitives/quantized.h"

#include <cstring>

#include "primitives/map.h"
#include "primitives/views.h"
#include "runtime/parallel.h"

namespace smolder::ops {
namespace {

using kernels::Scheme;

/// A last dim shorter than this is taken for the width of a convolution's kernel.
constexpr int kShortestDepth = 16;

Dims movedLast(Dims order, int place) {
  const int dim = order[place];
  order.erase(place);
  order.push(dim);
  return order;
}

/// The order of the dims in memory, and how many of the outer ones count lines. A group has to lie along a
/// line, and a product wants the dim that it sums over there. That of a convolution runs channels-last.
struct Arrangement {
  Dims order;
  int outerDims;
};

Arrangement arrangementFor(const Dims& shape, const Scheme& scheme) {
  const int rank = shape.size();
  Dims order = Dims::upTo(rank);
  if (scheme.blockSize > 0) return {movedLast(order, scheme.dim), rank - 1};
  if (scheme.isPerTensor() && (rank < 3 || shape.back() >= kShortestDepth))
    return {order, std::max(rank - 1, 0)};
  if (scheme.dim <= 0) return {rank < 3 ? order : movedLast(order, 1), 1};
  order.erase(scheme.dim);
  order.insert(0, scheme.dim);
  return {order, 1};
}

Tensor allocated(const Dims& shape, Scheme scheme, const Arrangement& arrangement, bool isMatrix = false) {
  const int size = elementCount(shape);
  const Dims inMemory = shape.pick(arrangement.order);
  scheme.lines = size > 0 ? elementCount(inMemory.slice(0, arrangement.outerDims)) : 0;
  scheme.depth = size > 0 ? size / scheme.lines : 0;
  scheme.arrange(isMatrix);
  Ref<Storage> storage = Storage::make(scheme.storageBytes());
  std::memset(storage->data(), 0, storage->bytes());
  const DType dtype = scheme.bits == 8 ? DType::Qint8 : DType::Qint4;
  return {{dtype, false, size, Layout::dense(shape, arrangement.order), scheme}, std::move(storage)};
}

void decodeInto(const Tensor& out, Facet facet, const Tensor& x, const Layout& layout) {
  if (out.size() > 0)
    kernels::quant::decode(facet, packedOf(x), layout.shape, layout.strides, layout.offset, out.strided());
}

/// The result lies in memory as `layout` does, which is the order that reads fastest.
Tensor read(Facet facet, const Tensor& x, const Layout& layout) {
  Tensor out =
      Tensor::empty(layout.shape, facet == Facet::Code ? DType::Int8 : DType::Float32, layout.memoryOrder());
  decodeInto(out, facet, x, layout);
  return out;
}

/// The first element of each group.
Layout groupStarts(const Tensor& x) {
  const Scheme& scheme = x.scheme();
  if (scheme.isPerTensor()) return {};
  const int size = x.shape()[scheme.dim];
  if (scheme.blockSize == 0) return {{size}, {x.strides()[scheme.dim]}, x.layout().offset};
  return x.layout().sliced(scheme.dim, 0, ceilDiv(size, scheme.blockSize), scheme.blockSize);
}

/// Fills `target` with `codes`, and with the tables that `source` has at `starts`.
Tensor filled(Tensor target, const Tensor& codes, const Tensor& source, const Layout& starts) {
  const bool hasShifts = source.scheme().coding != Coding::Symmetric;
  writeCodes(target, 0, rowMajor(codes));
  writeGroups(target, 0, rowMajor(read(Facet::Scale, source, starts)),
              hasShifts ? rowMajor(read(Facet::Shift, source, starts)) : Tensor());
  return target;
}

}  // namespace

Tensor emptyCodes(const Dims& shape, const Scheme& scheme) {
  return allocated(shape, scheme, arrangementFor(shape, scheme));
}

Dims tableShape(const Tensor& x) { return groupStarts(x).shape; }

Tensor decoded(const Tensor& x) {
  return x && isQuantized(x.dtype()) ? read(Facet::Value, x, x.layout()) : x;
}

Tensor dequantizeRows(const Tensor& x, int dim, const int* positions, int count) {
  Tensor out = Tensor::empty(x.shape().with(dim, count), DType::Float32);
  if (out.size() == 0) return out;
  const kernels::Packed packed = packedOf(x);
  const Dims shape = x.shape().with(dim, 1);
  const kernels::Strided all = out.strided();
  parallelFor(count, out.size() / count, [&](int begin, int end, int /*thread*/) {
    for (int i = begin; i < end; ++i) {
      const kernels::Strided row{kernels::advance(all.data, i * all.strides[dim], sizeof(float)), all.dtype,
                                 all.strides};
      kernels::quant::decode(Facet::Value, packed, shape, x.strides(),
                             x.layout().offset + positions[i] * x.strides()[dim], row);
    }
  });
  return out;
}

Tensor codesOf(const Tensor& x) { return read(Facet::Code, x, x.layout()); }

Tensor tableOf(Facet facet, const Tensor& x, bool isKept, double otherwise) {
  const Layout starts = groupStarts(x);
  if (isKept && x.size() > 0) return read(facet, x, starts);
  Tensor table = Tensor::empty(starts.shape, DType::Float32);
  fill(table, otherwise);
  return table;
}

Tensor withCodes(const Tensor& like, const Tensor& codes) {
  const int rank = codes.rank();
  Tensor out = allocated(codes.shape(), like.scheme(), {Dims::upTo(rank), std::max(rank - 1, 0)});
  return out.size() > 0 ? filled(out, codes, like, {}) : out;
}

void writeGroups(const Tensor& target, int first, const Tensor& scales, const Tensor& shifts) {
  kernels::quant::writeGroups(packedOf(target), first, scales.size(), scales.data<float>(),
                              shifts ? shifts.data<float>() : nullptr);
}

void writeCodes(const Tensor& target, int first, const Tensor& codes) {
  if (first < 0 || codes.size() > target.size() - first)
    fail(Fault::Format, "there are more codes than shape {} holds", target.shape());
  const Layout layout = target.layout().isRowMajor() ? Layout::rowMajor({target.size()}) : target.layout();
  kernels::quant::writeViewCodes(packedOf(target), layout.shape, layout.strides, first, codes.size(),
                                 codes.data<int8_t>());
}

Tensor asPackedMatrix(const Tensor& x) {
  Scheme scheme = x.scheme();
  const int last = x.rank() - 1;
  Layout starts{{x.shape()[0]}, {x.strides()[0]}, x.layout().offset};
  if (scheme.isPerTensor()) starts = {};
  if (scheme.blockSize > 0) {
    starts.shape.push(ceilDiv(x.shape()[last], scheme.blockSize));
    starts.strides.push(scheme.groupLength());
  }
  return filled(allocated(x.shape(), scheme, {Dims::upTo(x.rank()), 1}, true), codesOf(x), x, starts);
}

}  // namespace smolder::ops
