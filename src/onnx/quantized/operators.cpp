// Operators over quantized values. Most are float operators between a dequantization and a quantization,
// which passes then turn into integer products.
#include "graph/quantized_weights.h"
#include "onnx/operators/recurrent.h"
#include "onnx/operators/support.h"
#include "onnx/operators/window.h"
#include "onnx/quantized/linear_quantization.h"
#include "ops/gemm/matmul.h"
#include "ops/norm/softmax.h"

namespace smolder::onnx {
namespace {

/// An input less its zero point, which lies along `axis` if it is a vector.
Tensor centered(const Call& c, int input, int axis) {
  const Tensor codes = cast(c[input], DType::Int32);
  return c.optional(input + 2) ? sub(codes, spread(c[input + 2], codes, axis)) : codes;
}

/// The input that has its scale and its zero point after it.
Tensor dequantizedInput(const Call& c, int input) {
  return dequantized(c[input], c[input + 1], c.optional(input + 2));
}

Tensor quantizedConcat(Call& c) {
  Tensors parts;
  for (int input = 2; input < c.inputCount(); input += 3) parts.push_back(dequantizedInput(c, input));
  return quantized(c.node, cat(parts, c.integer("axis")), c[0], c[1]);
}

Tensor quantizedSoftmax(Call& c) {
  const Tensor x = dequantizedInput(c, 0);
  const int axis = axisOf(c, -1);
  const Tensor y =
      c.integer("opset") < 13 ? reshape(softmax(asMatrix(x, axis), 1), x.shape()) : softmax(x, axis);
  return quantized(c.node, y, c[3], c[4]);
}

Tensor gatherBlocks(Call& c) {
  const int axis = checkedAxis(c[0], c.integer("gather_axis", 0));
  const int blockAxis = checkedAxis(c[0], c.integer("quantize_axis", 1));
  const int blockSize = atLeast(1, c.integer("block_size", 128), "block_size");
  const int bits = c.integer("bits", 4);
  requireRank(c[2], c[0].rank(), c[0].rank(), "the scales");
  // The loader has spread int4 and uint4 out already, and says so. Numbers in uint8 are still packed.
  const bool isPacked = c[0].dtype() == DType::Uint8 && !c.has("output_dtype");
  const Tensor positions = flatten(checkedPositions(c[1], c[0].shape()[axis]));
  const Tensor groups = axis == blockAxis ? divTrunc(positions, blockSize) : positions;
  Tensor codes = indexSelect(c[0], axis, positions);
  const Tensor scales = indexSelect(c[2], axis, groups);
  Tensor zeroPoints = c.optional(3) ? indexSelect(c[3], axis, groups) : Tensor();
  if (isPacked) {
    codes = unpackBits(codes, bits);
    zeroPoints = zeroPoints ? narrow(unpackBits(zeroPoints, bits), -1, 0, scales.shape().back())
                            : Tensor(1 << (bits - 1));
  }
  const int length = axis == blockAxis ? 1 : blockSize;
  const Tensor values = dequantized(codes, spread(scales, codes, blockAxis, length),
                                    spread(zeroPoints, codes, blockAxis, length));
  return reshape(values, codes.shape().slice(0, axis) + c[1].shape() + sizesFrom(codes, axis + 1));
}

/// The weights of a direction, for each of the two products.
struct GateWeights : Counted {
  Tensor packed[2][2];
};

/// ONNX Runtime rounds the whole input at once, and the hidden state at each step.
Tensor dynamicProduct(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const GridInput input(x, dynamicGrid(x));
  return linearOnGrid(input.x, weight, bias, input.grid);
}

Tensor quantizedLstm(Call& c) {
  const auto weightOf = [&](int input, int direction) {
    const int tables = 6 + 2 * input;
    Tensor& kept = c.state<GateWeights>().packed[input - 1][direction];
    if (kept && c.isConstant(input) && c.isConstant(tables) && c.isConstant(tables + 1)) return kept;
    requireRank(c[input], 3, 3, "a weight");
    kept = packRows(transpose(select(c[input], 0, direction)), select(c[tables], 0, direction),
                    select(c[tables + 1], 0, direction), 0);
    if (!kept)
      fail(Fault::Shape, "a weight must be of 8 bits, with one scale for each direction or each gate");
    return kept;
  };
  return runRecurrent(c, Cell::Lstm, weightOf, dynamicProduct);
}

void checkChannelsFirst(const Node& node) {
  if (node.integer("channels_last", 0) != 0) fail(Fault::Format, "channels_last is not supported");
}

void checkBits(const Node& node) {
  if (node.input(4) != nullptr || node.integer("weight_prepacked", 0) != 0)
    fail(Fault::Format, "g_idx and weight_prepacked are not supported");
}

SMOLDER_OPERATORS(kQuantized) = {
    {"MatMulInteger", [](Call& c) { return matmul(centered(c, 0, -2), centered(c, 1, -1)); }},
    {"ConvInteger", [](Call& c) { return convolve(c, centered(c, 0, 1), centered(c, 1, 0), {}); },
     SMOLDER_WINDOW_ATTRIBUTES " group", kKeepsRank},
    {.name = "QLinearMatMul",
     .body = "QuantizeLinear{axis=-2}(MatMul(DequantizeLinear{axis=-2}(a, b, c), "
             "DequantizeLinear{axis=-1}(d, e, f)), g, h)"},
    {.name = "QLinearConv",
     .attributes = SMOLDER_WINDOW_ATTRIBUTES " group",
     .body = "QuantizeLinear(Conv@(DequantizeLinear(a, b, c), DequantizeLinear{axis=0}(d, e, f),"
             "  DequantizeLinear{axis=0}(i, Mul(b, e))), g, h)"},
    {.name = "com.microsoft.DynamicQuantizeMatMul",
     .body = "Add(MatMul(FakeQuantize(a, DynamicGrid(a)), DequantizeLinear{axis=-1}(b, c, d)), e)"},
    {.name = "com.microsoft.MatMulIntegerToFloat",
     .body = "Add(MatMul(DequantizeLinear{axis=-2}(a, c, e), DequantizeLinear{axis=-1}(b, d, f)), g)"},
    {.name = "com.microsoft.QGemm",
     .attributes = "alpha transA transB",
     .body = "QuantizeLinear(TimesAlpha@(Add(MatMul(DequantizeLinear(Transpose?transA(a), b, c),"
             "  DequantizeLinear{axis=1}(Transpose?transB(d), e, f)), DequantizeLinear{axis=-1}(g, Mul(b, "
             "e)))), h, i)"},
    {"TimesAlpha", [](Call& c) { return c.number("alpha", 1) == 1 ? c[0] : mul(c[0], c.number("alpha")); },
     "alpha", kElementwise, kNewestVersion},
    {.name = "com.microsoft.MatMulNBits",
     .attributes = "K N accuracy_level bits block_size weight_prepacked",
     .check = checkBits,
     .body = "Linear(a, PackedBits@(b, c, d), f)"},
    {"PackedBits", [](Call& c) { return weightOfBits(c.node, c[0], c[1], c.optional(2)); },
     "K N bits block_size", kNeverFolded, kNewestVersion},
    {.name = "com.microsoft.QLinearAdd",
     .body = "QuantizeLinear(Add(DequantizeLinear(a, b, c), DequantizeLinear(d, e, f)), g, h)"},
    {.name = "com.microsoft.QLinearMul",
     .body = "QuantizeLinear(Mul(DequantizeLinear(a, b, c), DequantizeLinear(d, e, f)), g, h)"},
    {.name = "com.microsoft.QLinearWhere",
     .body = "QuantizeLinear(Where(a, DequantizeLinear(b, c, d), DequantizeLinear(e, f, g)), h, i)"},
    {.name = "com.microsoft.QLinearSigmoid",
     .body = "QuantizeLinear(Sigmoid(DequantizeLinear(a, b, c)), d, e)"},
    {.name = "com.microsoft.QLinearLeakyRelu",
     .attributes = "alpha",
     .body = "QuantizeLinear(LeakyRelu@(DequantizeLinear(a, b, c)), d, e)"},
    {.name = "com.microsoft.QLinearGlobalAveragePool",
     .attributes = "channels_last",
     .check = checkChannelsFirst,
     .body = "QuantizeLinear(GlobalAveragePool(DequantizeLinear(a, b, c)), d, e)"},
    {.name = "com.microsoft.QLinearAveragePool",
     .attributes = SMOLDER_WINDOW_ATTRIBUTES " ceil_mode channels_last count_include_pad",
     .check = checkChannelsFirst,
     .body = "QuantizeLinear(AveragePool@(DequantizeLinear(a, b, c)), d, e)"},
    {"com.microsoft.QLinearConcat", quantizedConcat, "axis"},
    {"com.microsoft.QLinearSoftmax", quantizedSoftmax, "axis opset", kSameShape},
    {"com.microsoft.GatherBlockQuantized", gatherBlocks,
     "bits block_size gather_axis output_dtype quantize_axis"},
    {"com.microsoft.DynamicQuantizeLSTM", quantizedLstm, SMOLDER_RECURRENT_ATTRIBUTES " input_forget",
     kKeepsDType},
};

}  // namespace
}  // namespace smolder::onnx
