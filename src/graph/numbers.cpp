// Small tensors as lists of numbers, and back.
#include <algorithm>
#include <limits>

#include "graph/call.h"
#include "kernels/convert.h"
#include "ops/elementwise/cast.h"
#include "ops/quant/quantize.h"

namespace smolder::graph {

std::vector<double> numbersOf(const Tensor& tensor) {
  const Tensor dense = ops::contiguous(ops::dequantize(tensor));
  std::vector<double> numbers(dense.size());
  kernels::convert(numbers.data(), DType::Float64, dense.data(), dense.dtype(), dense.size());
  return numbers;
}

Dims dimsOf(const Tensor& tensor) {
  if (tensor.size() > kMaxRank)
    fail(Fault::Shape, "a list of {} dims is given, and the limit is {}", tensor.size(), kMaxRank);
  Dims dims;
  if (tensor.dtype() == DType::Int64 && tensor.rank() == 1) {  // The usual case needs no memory.
    const auto* first = tensor.data<int64_t>();
    for (int i = 0; i < tensor.size(); ++i)
      dims.push(clampedToInt(static_cast<double>(first[i * tensor.strides()[0]])));
    return dims;
  }
  for (const double number : numbersOf(tensor)) dims.push(clampedToInt(number));
  return dims;
}

int clampedToInt(double number) {
  constexpr double kMost = std::numeric_limits<int>::max();
  return number == number ? static_cast<int>(std::clamp(number, -kMost, kMost)) : 0;
}

Tensor tensorOf(Numbers numbers, DType dtype) {
  // The conversion reads whole vectors, for which only a tensor is padded.
  const Tensor doubles = Tensor::empty({static_cast<int>(numbers.size())}, DType::Float64);
  std::ranges::copy(numbers, doubles.data<double>());
  return ops::cast(doubles, dtype);
}

Tensor tensorOf(const Dims& dims) {
  Tensor tensor = Tensor::empty({dims.size()}, DType::Int64);
  std::ranges::copy(dims, tensor.data<int64_t>());
  return tensor;
}

}  // namespace smolder::graph
