// Quantized weights take the form that the integer kernels read, and their products round their own inputs.
#include "graph/call.h"
#include "graph/constants.h"
#include "graph/passes/passes.h"
#include "graph/passes/pattern.h"
#include "graph/passes/queries.h"
#include "graph/quantized_weights.h"
#include "ops/shape/layout.h"

namespace smolder::graph {
namespace {

bool hasConstantInputs(Match& m) {
  return isConstant(m['c']) && isConstant(m['s']) && isConstantOrAbsent(m['z']);
}

Value* transposeCodes(Match& m) {
  if (!hasConstantInputs(m) || m['c']->rank() != 2 || permutationOf(m.root) != Dims{1, 0}) return nullptr;
  for (const char letter : {'c', 's', 'z'}) {
    Value*& value = m[letter];
    if (value != nullptr && value->rank() == 2) value = m.constant(ops::transpose(value->constant), value);
  }
  const int axis = m.node('d').integer("axis", 1);
  return m.buildNode("DequantizeLinear@d(c, s, z)").set("axis", axis == 0 || axis == -2 ? 1 : 0).output();
}

/// A weight that several graphs use, as the branches of a merged decoder do, is packed once.
struct Packing {
  static bool isSame(const Tensor& a, const Tensor& b) {
    return a.body() == b.body() || (a && b && isSameSmallTensor(a, b));
  }
  bool isFor(const Packing& other) const {
    return codes == other.codes && blockSize == other.blockSize && isTransposed == other.isTransposed &&
           isSame(scales, other.scales) && isSame(zeroPoints, other.zeroPoints);
  }

  const Value* codes;
  Tensor scales;
  Tensor zeroPoints;
  int blockSize;
  bool isTransposed;
  Value* result = nullptr;
};

using Packings = std::vector<Packing>;

/// Weights of products, convolutions and embeddings stay quantized. Other constants become floats.
Value* pack(Match& m, Packings& done) {
  if (!hasConstantInputs(m)) return nullptr;
  const Value* weight = m.root.output();
  const int rank = m['c']->rank();
  bool isKept = rank >= 2;
  bool isTransposed = false;
  for (const Node* user : weight->consumers) {
    // A depthwise filter is small, and runs in floats.
    const bool isFilter = user->is("Conv") && user->input(1) == weight && m['c']->size(1) > 1;
    const bool isFactor = user->is("Linear") && user->input(1) == weight;
    isKept =
        isKept && (isFilter || isFactor ||
                   ((user->is("Gather") || user->is("com.microsoft.EmbedLayerNormalization")) && rank == 2));
    isTransposed = isTransposed || isFactor;
  }
  const auto transposed = [&](const Value* value) {
    if (value == nullptr) return Tensor();
    return isTransposed && value->rank() == 2 ? ops::transpose(value->constant) : value->constant;
  };
  const int blockSize = m.root.integer("block_size", 0);
  const int wanted = (blockSize > 0) != isTransposed ? 1 : 0;
  const int axis = m.root.integer("axis", 1);
  const bool suits =
      (m['s']->constant.size() == 1 && blockSize == 0) || axis == wanted || axis == wanted - rank;
  if (!isKept || !suits) return m.build("Dequantize@(c, s, z)");

  const Packing key{m['c'], m['s']->constant, m['z'] != nullptr ? m['z']->constant : Tensor(), blockSize,
                    isTransposed};
  for (const Packing& earlier : done)
    if (earlier.isFor(key) && earlier.result->constant) return earlier.result;
  const Tensor packed = packRows(transposed(m['c']), transposed(m['s']), transposed(m['z']), blockSize);
  if (!packed) return m.build("Dequantize@(c, s, z)");
  Value* result = m.constant(isTransposed ? ops::transpose(packed) : packed, m['c']);
  if (!hasOneUse(m['c'])) done.emplace_back(key).result = result;
  return result;
}

/// The grid on which a value lies, because it was rounded or dequantized from bytes; or null.
Value* gridOf(Match& m, const Value* value) {
  while (onlyMoves(value->producer) && value->producer->input(0) != nullptr)
    value = value->producer->input(0);
  if (const Node* rounding = producerOf(value, "FakeQuantize")) return rounding->input(1);
  const Node* source = producerOf(value, "DequantizeLinear");
  if (source == nullptr || source->input(0) == nullptr || source->has("output_dtype")) return nullptr;
  m['s'] = source->input(1);
  m['z'] = source->input(2);
  const std::optional<DType> dtype = (m['z'] != nullptr ? m['z'] : source->input(0))->dtype;
  if (m['s'] == nullptr || !isOneNumber(m['s']) || !isOneNumber(m['z'])) return nullptr;
  if (dtype != DType::Int8 && dtype != DType::Uint8) return nullptr;
  return m.buildNode("ByteGrid(s, z)").set("low", dtype == DType::Int8 ? INT8_MIN : 0).output();
}

Value* takeGrid(Match& m) {
  if (!isConstant(m['w']) || !isQuantized(m['w']->constant.dtype())) return nullptr;
  m['g'] = gridOf(m, m['x']);
  if (m['g'] == nullptr) return nullptr;
  // If the rounded input has other uses, it is rounded twice: that changes nothing, and leaves the first
  // rounding the only user of its own input, and so an epilogue.
  const Node* rounding = producerOf(m['x'], "FakeQuantize");
  if (rounding != nullptr && (hasOneUse(m['x']) || !m['g']->constant)) m['x'] = rounding->input(0);
  return m.build(m.root.is("Conv") ? "QuantizedConv@(x, w, b, g)" : "Linear(x, w, b, g)");
}

/// Constant folding would give up on these once their tables, which become float32, had outgrown its room.
Value* packBits(Match& m) {
  if (!hasConstantInputs(m)) return nullptr;
  const Tensor zeroPoints = m['z'] != nullptr ? m['z']->constant : Tensor();
  return m.constant(weightOfBits(m.root, m['c']->constant, m['s']->constant, zeroPoints), m['c']);
}

constexpr Rule kRules[] = {
    {"PackedBits(c, s, z?)", packBits},
    {"Linear(x, w, b?) | Conv(x, w, b?)", takeGrid},
};

}  // namespace

bool packWeights(Model& model) {
  Packings done;
  bool hasFired = applyRule(model, "Transpose(d=DequantizeLinear(c, s, z?))", &transposeCodes);
  hasFired |= applyRule(model, "DequantizeLinear(c, s, z?)", [&](Match& m) { return pack(m, done); });
  return applyRules(model, kRules) || hasFired;
}

}  // namespace smolder::graph
