// The shapes of a model's values, and the elements of those that hold shapes, in terms of its inputs' sizes.
// What is found holds in any run that does not fail.
#pragma once

#include "graph/graph.h"
#include "graph/passes/size.h"

namespace smolder::graph {

using Sizes = std::vector<Size>;

/// Where the elements of a value come from. A later one allows less.
enum class Origin : uint8_t {
  /// Those that are not known are sizes, or their sums and products: none is negative.
  Sizes,
  /// Any arithmetic on sizes. Reshape takes these as they are, and not as its special 0 and -1.
  Arithmetic,
  Data,
};

struct Facts {
  int rank() const { return hasShape ? static_cast<int>(shape.size()) : kUnknown; }

  bool hasShape = false;
  Sizes shape;
  /// Only for int32, int64 or bool of rank 0 or 1, with up to `kMaxRank` elements.
  bool hasElements = false;
  Origin origin = Origin::Sizes;
  DType dtype = DType::Int64;
  Sizes elements;
};

class SymbolicShapes {
 public:
  /// Nothing is known of a null value.
  const Facts& operator[](const Value* value);

  /// Works out the facts of a node's outputs, and notes their ranks and known sizes in the values. Nodes must
  /// come in order.
  void infer(const Node& node);
  /// The same for every node, unless that has been done.
  void inferAll(Model& model);

 private:
  std::vector<std::unique_ptr<Facts>> facts_;
  Facts nothing_;
  bool hasAll_ = false;
};

}  // namespace smolder::graph
