// A model as passes see and edit it: graphs of nodes, in an order in which they can run, joined by values.
// A node of a subgraph uses the values of the graphs around it directly.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "graph/key.h"
#include "graph/operator.h"
#include "runtime/function_ref.h"

namespace smolder::graph {

struct Graph;
struct Model;

using Numbers = std::span<const double>;

/// A size that is not known at load.
constexpr int kUnknown = -1;

struct Value {
  /// Takes on the tensor's dtype and shape too.
  void setConstant(Tensor tensor);
  /// `kUnknown` if the shape is.
  int rank() const { return shape ? shape->size() : kUnknown; }
  /// The size of a dim, which may count from the end, or `kUnknown`.
  int size(int dim) const;
  /// The node that uses it, if that is its only use. A graph's output is used by `Graph::end`.
  Node* soleConsumer() const { return consumers.size() == 1 ? consumers[0] : nullptr; }

  /// Missing for a constant, a parameter, and an input of a graph.
  Node* producer = nullptr;
  /// One entry for each use, in no order.
  std::vector<Node*> consumers;
  /// Its elements, if they are known at load and never change. A trainable parameter has none.
  Tensor constant;
  /// What is known at load. Single sizes may be `kUnknown`.
  std::optional<DType> dtype;
  std::optional<Dims> shape;
  /// For a constant or parameter, its name in the file, or that of the one that it was made from.
  int name = 0;
  /// Its place in `Model::values`.
  int id = 0;
};

using Values = std::vector<Value*>;

/// The field that is used depends on how the operator declares it. Integers past 2^53 are rounded.
struct Attribute {
  Key key;
  std::vector<double> numbers;
  std::string text;
  Tensor tensor;
  Graph* graph = nullptr;
};

struct Node {
  bool is(Key name) const { return kind == name; }
  bool hasTrait(Trait trait) const { return (op->traits & trait) != 0; }
  /// These are null for one that is left out, or past the end.
  Value* input(int index) const;
  Value* output(int index = 0) const;

  const Attribute* find(Key key) const;
  bool has(Key key) const { return find(key) != nullptr; }
  /// A missing attribute with no fallback is a FormatError.
  const Attribute& attribute(Key key) const;
  double number(Key key) const;
  double number(Key key, double fallback) const;
  /// Clamped to the range of int. For a `mode=a|b` attribute, the word's position.
  int integer(Key key) const;
  int integer(Key key, int fallback) const;
  /// These are empty if it is missing.
  Numbers numbers(Key key) const;
  Dims dims(Key key) const;

  /// Adds or replaces an attribute.
  Node& set(Key key, double number);
  Node& set(Key key, Numbers numbers);
  Node& set(Key key, const Dims& dims);
  /// Null leaves the input out. The list grows as needed. A producer that is left unused is erased.
  void setInput(int index, Value* value);
  Value* addOutput();

  const Operator* op = nullptr;
  /// The key of the operator's name.
  Key kind;
  /// The version of the operator's domain that the node was written for.
  int version = 0;
  /// Stands for its name in errors. The host keeps the text.
  int name = 0;
  /// Edit these only through the functions here, which keep `Value::consumers` right.
  Values inputs;
  Values outputs;
  std::vector<Attribute> attributes;

  Graph* graph = nullptr;
  Node* previous = nullptr;
  Node* next = nullptr;
  /// An erased node is out of its graph, but stays valid, and `next` still leads back into the graph.
  bool isErased = false;
};

struct Graph {
  Model* model = nullptr;
  /// The node that has this graph as an attribute, if any.
  Node* owner = nullptr;
  Values inputs;
  Node* first = nullptr;
  /// The last node, which does nothing. Its inputs are the graph's outputs.
  Node* end = nullptr;
  /// Its place in `Model::graphs`.
  int id = 0;
};

/// Owns every graph, node and value that was ever made for it.
struct Model {
  Value* addValue();
  Value* addConstant(Tensor tensor);
  Graph* addGraph(Node* owner);
  Graph& main() const { return *graphs[0]; }

  std::vector<std::unique_ptr<Graph>> graphs;
  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<std::unique_ptr<Value>> values;
  /// Gives the newest operator of a name, for passes that add nodes.
  const Operator& (*operatorNamed)(Key name) = nullptr;
};

/// The version of a node that a pass has added.
constexpr int kNewestVersion = 255;

/// Adds a node with no inputs or outputs just before `place`, whose name it takes.
Node& addNodeBefore(Node& place, const Operator& op);

/// Adds a node with one output just before `place`, whose name it takes. Null inputs are left out.
Node& insertBefore(Node& place, const Operator& op, const Values& inputs);
Node& insertBefore(Node& place, Key operatorName, const Values& inputs);

/// Takes a node out of its graph, and puts it just before `place`, which may be in another.
void moveBefore(Node& place, Node& node);

/// Makes every user of `old` use `replacement`, which learns what was known of `old`. Then erases each node
/// that is left unused, and lets go of each such constant.
void replace(Value* old, Value* replacement);

/// Erases `node` if none of its outputs is used, and then its producers likewise.
void eraseIfUnused(Node& node);

/// Visits each node but the ends, a node's subgraphs before itself. `visit` may insert, replace and erase;
/// nodes that it inserts before the current one are not visited.
void forEachNode(Graph& graph, FunctionRef<void(Node&)> visit);

}  // namespace smolder::graph
