#include "onnx/quantized/linear_quantization.h"

#include "graph/quantized_weights.h"
#include "onnx/operators/support.h"
#include "ops/quant/quantize.h"

namespace smolder::onnx {

Tensor quantized(const Node& node, const Tensor& x, const Tensor& scale, const Tensor& zeroPoint) {
  const auto [low, high] = codeRangeOf(node, zeroPoint);
  Tensor steps = ops::round(ops::div(x, scale));
  if (zeroPoint) steps = add(cast(steps, DType::Float32), zeroPoint);
  const bool isShort = high > UINT8_MAX;
  const DType dtype = low < 0 ? isShort ? DType::Int16 : DType::Int8 : isShort ? DType::Uint16 : DType::Uint8;
  return cast(clamp(widen(steps), low, high), dtype);
}

Tensor dequantized(const Tensor& codes, const Tensor& scale, const Tensor& zeroPoint) {
  const Tensor values = cast(codes, DType::Float32);
  return mul(zeroPoint ? sub(values, zeroPoint) : values, scale);
}

Tensor spread(const Tensor& table, const Tensor& x, int axis, int blockSize) {
  if (!table) return table;
  if (table.size() == 1) return reshape(table, {});
  const int dim = checkedAxis(x, axis);
  const int size = x.shape()[dim];
  if (blockSize > 0) {
    requireShape(table, x.shape().with(dim, ceilDiv(size, blockSize)), "the scale or zero point");
    return narrow(repeatInterleave(table, std::min(blockSize, size), dim), dim, 0, size);
  }
  Tensor aligned = table.rank() == 1 ? along(table, dim, x.rank()) : table;
  requireBroadcastsTo(aligned, x.shape(), "the scale or zero point");
  return aligned;
}

Tensor dynamicGrid(const Tensor& x) {
  constexpr float kSteps = 255;
  const auto extreme = [&](auto* reduce) {
    return x.size() > 0 ? static_cast<float>(reduce(detach(x), {}, false).item()) : 0;
  };
  const float least = std::min(extreme(ops::min), 0.0F);
  const float most = std::max(extreme(ops::max), 0.0F);
  const float scale = most == least ? 1 : (most - least) / kSteps;
  // A NaN stays in the scale alone.
  const float zeroPoint = std::isfinite(scale) && scale > 0 ? std::rint(std::min(-least / scale, kSteps)) : 0;
  const double grid[] = {scale, -zeroPoint, kSteps - zeroPoint};
  return tensorOf(grid, DType::Float32);
}

Tensor fakeQuantized(const Tensor& x, const Tensor& grid) {
  const std::vector<double> numbers = numbersOf(grid);
  const Tensor steps = clamp(ops::div(x, numbers[0]), numbers[1], numbers[2]);
  return mul(record(ops::round(steps)).wrt(steps), numbers[0]);
}

GridInput::GridInput(const Tensor& input, const Tensor& gridTensor) : x(dequantize(input)) {
  if (!gridTensor) return;
  const float* numbers = gridTensor.data<float>();
  const bool isOfBytes = numbers[1] <= 0 && numbers[2] >= 0 && numbers[2] - numbers[1] <= UINT8_MAX;
  if (isTracked(x) || x.dtype() != DType::Float32 || !isOfBytes || !std::isnormal(numbers[0]) ||
      numbers[0] < 0) {
    x = fakeQuantized(x, gridTensor);
  } else {
    grid = {numbers[0], static_cast<int>(numbers[1]), static_cast<int>(numbers[2])};
  }
}

namespace {

Tensor spreadTable(const Call& c, const Tensor& table) {
  return spread(table, c[0], c.integer("axis", 1), c.integer("block_size", 0));
}

Tensor quantizeLinear(Call& c) {
  const DType precision =
      c.integer("precision", 0) != 0 ? dtypeOf(c.integer("precision")) : floating(c[1].dtype());
  return quantized(c.node, cast(c[0], precision), cast(spreadTable(c, c[1]), precision),
                   spreadTable(c, c.optional(2)));
}

Tensor dequantizeLinear(Call& c) {
  const Tensor values = dequantized(c[0], spreadTable(c, c[1]), spreadTable(c, c.optional(2)));
  return c.integer("output_dtype", 0) != 0 ? cast(values, dtypeOf(c.integer("output_dtype"))) : values;
}

Tensor dynamicQuantizeLinear(Call& c) {
  const Tensor grid = dynamicGrid(c[0]);
  const Tensor scale = select(grid, 0, 0);
  const Tensor zeroPoint = cast(neg(select(grid, 0, 1)), DType::Uint8);
  c.setOutput(1, scale);
  c.setOutput(2, zeroPoint);
  return c.wants(0) ? quantized(c.node, c[0], scale, zeroPoint) : Tensor();
}

/// The grid of the bytes from `low` on, for a scale and a zero point. With a scale of 0, any grid has the
/// values.
Tensor byteGrid(Call& c) {
  const double low = c.number("low") - c.scalar(1, 0);
  const double grid[] = {c.scalar(0) != 0 ? c.scalar(0) : 1, low, low + UINT8_MAX};
  return tensorOf(grid, DType::Float32);
}

void checkTypes(const Node& node) {
  for (const Key key : {Key("output_dtype"), Key("precision")})
    if (node.integer(key, 0) != 0) dtypeOf(node.integer(key));
}

// `saturate` bears only on 8-bit floats, which are refused.
constexpr char kQuantizing[] = "axis block_size output_dtype precision saturate";
constexpr char kDequantizing[] = "axis block_size output_dtype";

SMOLDER_OPERATORS(kLinearQuantization) = {
    {"QuantizeLinear", quantizeLinear, kQuantizing, kKeepsShape, 1, checkTypes},
    {"DequantizeLinear", dequantizeLinear, kDequantizing, kKeepsShape | kNeverFolded, 1, checkTypes},
    {"DynamicQuantizeLinear", dynamicQuantizeLinear, "", kKeepsShape},
    {.name = "com.microsoft.QuantizeLinear", .attributes = "axis", .body = "QuantizeLinear@(a, b, c)"},
    {.name = "com.microsoft.DequantizeLinear", .attributes = "axis", .body = "DequantizeLinear@(a, b, c)"},
    // Passes make the rest. Dequantize is a DequantizeLinear that may be folded.
    {"Dequantize", dequantizeLinear, kDequantizing, kKeepsShape, kNewestVersion},
    {"ByteGrid", byteGrid, "low", 0, kNewestVersion},
    {"DynamicGrid", unary<dynamicGrid>, "", 0, kNewestVersion},
    {"FakeQuantize", binary<fakeQuantized>, "", kSameShape, kNewestVersion},
};

}  // namespace
}  // namespace smolder::onnx
