// One run of one node, as its operator sees it. The executor names the node in any error.
#pragma once

#include <array>

#include "graph/datum.h"
#include "graph/graph.h"

namespace smolder::graph {

class Executor;
struct Step;

/// The elements of a small tensor of any dtype, in row-major order. Integers past 2^53 are rounded.
std::vector<double> numbersOf(const Tensor& tensor);
/// The same for at most `kMaxRank` elements, clamped to the range of int.
Dims dimsOf(const Tensor& tensor);
int clampedToInt(double number);
/// A tensor of rank 1.
Tensor tensorOf(Numbers numbers, DType dtype);
/// The same in int64.
Tensor tensorOf(const Dims& dims);

class Call {
 public:
  Call(Executor& executor, Step& step, const Node& node) : node(node), executor_(executor), step_(step) {}

  /// An input. It is an error if that is left out or is no tensor.
  const Tensor& operator[](int index) const;
  /// A missing tensor if the input is left out.
  const Tensor& optional(int index) const;
  int inputCount() const { return static_cast<int>(node.inputs.size()); }
  /// All inputs from `first` on.
  Tensors inputs(int first = 0) const;
  /// An input of any kind. One that is left out is empty.
  const Datum& datum(int index) const;
  const Tensors& sequence(int index) const;
  /// Like `datum`, but where this is the value's last use, the run lets go of it: the result may then be
  /// the sole owner. The input must not be read again.
  Datum take(int index);
  /// Whether the input has the same elements in every run.
  bool isConstant(int index) const;

  /// The one element of an input.
  double scalar(int index) const;
  double scalar(int index, double fallback) const;
  /// A list that older versions have as an attribute, and newer ones as an input. Nothing if neither is
  /// there.
  std::optional<Dims> dims(Key key, int index) const;
  /// The same for a list of any length, which is empty if neither is there.
  std::vector<double> numbers(Key key, int index) const;

  /// Attributes: see `Node`.
  bool has(Key key) const { return node.has(key); }
  double number(Key key) const { return node.number(key); }
  double number(Key key, double fallback) const { return node.number(key, fallback); }
  int integer(Key key) const { return node.integer(key); }
  int integer(Key key, int fallback) const { return node.integer(key, fallback); }
  bool flag(Key key, bool fallback = false) const { return node.integer(key, fallback ? 1 : 0) != 0; }
  /// The position of a `mode=a|b` attribute's word. The first word is the default.
  template <class Enum = int>
  Enum choice(Key key) const {
    return static_cast<Enum>(node.integer(key, 0));
  }
  Numbers numbers(Key key) const { return node.numbers(key); }
  Dims dims(Key key) const { return node.dims(key); }
  int version() const { return node.version; }

  int outputCount() const { return static_cast<int>(node.outputs.size()); }
  /// Whether anything uses an output.
  bool wants(int index) const;
  /// An output that is not wanted is dropped.
  void setOutput(int index, Datum datum);
  /// Sets outputs from the second on, and gives the first, for the operator to return.
  Tensor outputs(Tensors tensors);

  /// What the node keeps from run to run, such as a form of a constant input. It starts default-made, and
  /// may be dropped between runs. `State` derives from `Counted`.
  template <class State>
  State& state() {
    Ref<Counted>& kept = keptState();
    if (!kept) kept = Ref<Counted>::adopt(new State());
    return *static_cast<State*>(kept.get());
  }

  /// A fresh stream of random bits, for ops/elementwise/random.h.
  std::array<double, 2> nextStream();
  /// Runs a subgraph of this node.
  Data run(const Graph& subgraph, Data arguments);

  const Node& node;

 private:
  Ref<Counted>& keptState();

  Executor& executor_;
  Step& step_;
  /// By input, the values of those that are quantized, once they have been asked for.
  mutable Tensors dequantized_;
};

/// Operators that only hand their inputs to an op.
template <Tensor (*Op)(const Tensor&)>
Tensor unary(Call& call) {
  return Op(call[0]);
}

template <Tensor (*Op)(const Tensor&, const Tensor&)>
Tensor binary(Call& call) {
  return Op(call[0], call[1]);
}

}  // namespace smolder::graph
