#include "graph/constants.h"

namespace smolder::graph {

std::optional<std::string_view> smallBytes(const Tensor& tensor) {
  if (tensor.size() > kMostSmallElements || isQuantized(tensor.dtype()) || !tensor.layout().isRowMajor())
    return std::nullopt;
  return std::string_view(tensor.data<char>(), tensor.size() * itemSize(tensor.dtype()));
}

bool isSameSmallTensor(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.isWeak() != b.isWeak() || a.shape() != b.shape()) return false;
  const auto bytes = smallBytes(a);
  return bytes && bytes == smallBytes(b);
}

}  // namespace smolder::graph
