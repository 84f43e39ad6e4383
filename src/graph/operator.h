// What a graph's node does, and what passes and the executor may assume about it.
#pragma once

#include "graph/key.h"
#include "tensor/tensor.h"

namespace smolder::graph {

class Call;
struct Node;

/// An operator is pure unless it says otherwise: the same inputs give the same outputs.
enum Trait : uint16_t {
  /// Each element of the one output comes from the same place in the broadcast inputs. Such an operator
  /// does not care in what order its dims lie.
  kElementwise = 1 << 0,
  /// It reads the shape of its first input, and none of the elements.
  kReadsOnlyShape = 1 << 1,
  /// It draws random numbers, so it is never folded, merged or remembered.
  kRandom = 1 << 2,
  /// Its first output is bool.
  kGivesBool = 1 << 3,
  /// Its first output has the dtype of its first input. `kElementwise` implies it, unless `kGivesBool` or
  /// `kChangesDType` is there too.
  kKeepsDType = 1 << 4,
  kChangesDType = 1 << 5,
  /// Its first output has the rank, or the whole shape, of its first input.
  kKeepsRank = 1 << 6,
  kKeepsShape = 1 << 7,
  /// Constant folding leaves it, as it does a dequantization, whose input is the form worth keeping.
  kNeverFolded = 1 << 8,
  /// It is given quantized inputs as they are. Any other operator gets their values.
  kTakesQuantized = 1 << 9,
};

struct Operator {
  /// With its domain in front unless that is the default: "Relu", "com.microsoft.Gelu".
  const char* name;
  /// Gives the first output. Any others, and a first one that is not a tensor, go through `Call::setOutput`.
  Tensor (*run)(Call& call);
  /// Every attribute that it knows, with spaces between. Any other is refused at load.
  ///   axis           a number, or a list of numbers
  ///   mode=a|b|c     one of these words, or a list of them, read as positions: 0, 1, 2
  ///   equation$      free text
  ///   value@         a tensor
  ///   body{}         a graph
  const char* attributes = "";
  uint16_t traits = 0;
  /// The first version of its domain with this meaning. It holds until an entry of the same name with a
  /// later one. Small differences are simpler to read from `Node::version`.
  uint8_t since = 1;
  /// Runs at load, and calls `fail` for an attribute's value or an output that is not supported.
  void (*check)(const Node& node) = nullptr;
  /// For an operator with no `run`: the pattern (graph/passes/pattern.h) of the nodes that take its place.
  const char* body = nullptr;
};

/// One entry of `Operator::attributes`. `kind` is what follows the name.
struct Declaration {
  std::string_view name;
  std::string_view kind;
};

/// Empty if the operator has no such attribute.
Declaration declarationOf(const Operator& op, Key key);

}  // namespace smolder::graph
