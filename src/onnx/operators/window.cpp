#include "onnx/operators/window.h"

#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

Dims perDim(const Dims& given, int count, const char* name) {
  if (given.empty()) return Dims::filled(count, 1);
  requireCount(name, given.size(), count);
  for (const int value : given) atLeast(1, value, name);
  return given;
}

}  // namespace

Sliding::Sliding(const Call& c, const Dims& sizes, const Dims& kernel)
    : dims(sizes.size()),
      autoPad(c.choice<AutoPad>("auto_pad")),
      kernel(perDim(kernel, dims, "kernel_shape")),
      strides(perDim(c.dims("strides"), dims, "strides")),
      dilations(perDim(c.dims("dilations"), dims, "dilations")) {
  requireCount("kernel_shape", kernel.size(), dims);
  if (const Dims stated = c.dims("kernel_shape"); !stated.empty() && stated != kernel)
    fail(Fault::Shape, "kernel_shape is {}, but the weight's is {}", stated, kernel);
  const Numbers pads = autoPad == AutoPad::NotSet ? c.numbers("pads") : Numbers();
  if (!pads.empty()) requireCount("pads", pads.size(), 2 * dims);
  for (int i = 0; i < 2 * dims; ++i)
    (i < dims ? before : after).push(pads.empty() ? 0 : atLeast(0, clampedToInt(pads[i]), "pads"));
  for (int dim = 0; autoPad >= AutoPad::SameUpper && dim < dims; ++dim)
    spread(dim, int64_t{ceilDiv(sizes[dim], strides[dim]) - 1} * strides[dim] + extent(dim) - sizes[dim]);
}

int Sliding::extent(int dim) const { return checkedSize(int64_t{kernel[dim] - 1} * dilations[dim] + 1); }

void Sliding::spread(int dim, int64_t total) {
  const int amount = checkedSize(std::max<int64_t>(total, 0));
  before[dim] = autoPad == AutoPad::SameUpper ? amount / 2 : amount - amount / 2;
  after[dim] = amount - before[dim];
}

Dims Sliding::padding() const {
  Dims pairs;
  for (int dim = 0; dim < dims; ++dim) {
    pairs.push(before[dim]);
    pairs.push(after[dim]);
  }
  return pairs;
}

int Sliding::outputs(int dim, int size) const {
  const int slack = checkedSize(int64_t{size} + before[dim] + after[dim]) - extent(dim);
  return slack < 0 ? 0 : slack / strides[dim] + 1;
}

Dims spatialSizesOf(const Tensor& x) {
  requireRank(x, 3, 5);
  return sizesFrom(x, 2);
}

}  // namespace smolder::onnx
