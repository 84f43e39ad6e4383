#include "onnx/load/types.h"

#include <algorithm>

#include "graph/simplify.h"

namespace smolder::onnx {
namespace {

/// Smaller weights, such as biases and most filters, are cheap to keep in float32.
constexpr int kLeastHalfWeight = 1 << 16;

std::optional<DType> dtypeOf(const Value* value) { return value != nullptr ? value->dtype : std::nullopt; }

/// The dtype that an attribute names, or where that is missing or 0, `otherwise`.
std::optional<DType> namedDType(const Node& node, Key key, std::optional<DType> otherwise = {}) {
  const int dataType = node.integer(key, 0);
  return dataType != 0 ? findDType(dataType) : otherwise;
}

std::optional<DType> outputDType(const Node& node, int index) {
  if (node.is("Split")) return dtypeOf(node.input(0));
  if (node.is("DynamicQuantizeLinear")) return index == 1 ? DType::Float32 : DType::Uint8;
  if (node.is("If")) {
    const std::optional<DType> dtype = dtypeOf(node.attribute("then_branch").graph->end->input(index));
    return dtype == dtypeOf(node.attribute("else_branch").graph->end->input(index)) ? dtype : std::nullopt;
  }
  if (index > 0) return node.is("TopK") || node.is("MaxPool") ? std::optional(DType::Int64) : std::nullopt;
  if (node.is("Cast")) return namedDType(node, "to");
  if (node.is("CastLike") || node.is("Where")) return dtypeOf(node.input(1));
  if (node.is("Shape") || node.is("Size") || node.is("ArgMax") || node.is("ArgMin") || node.is("NonZero"))
    return DType::Int64;
  if (node.is("MatMulInteger") || node.is("ConvInteger")) return DType::Int32;
  if (node.is("DequantizeLinear")) return namedDType(node, "output_dtype", dtypeOf(node.input(1)));
  if (node.is("QuantizeLinear"))
    return node.input(2) != nullptr ? dtypeOf(node.input(2)) : namedDType(node, "output_dtype", DType::Uint8);
  if (node.is("ConstantOfShape"))
    return node.has("value") ? node.attribute("value").tensor.dtype() : DType::Float32;
  return std::nullopt;
}

bool isHalf(const Value* value) { return value != nullptr && value->dtype && smolder::isHalf(*value->dtype); }

/// Whether the node reads this input well as it is.
bool takesHalf(const Node& node, size_t index) {
  const Value* input = node.inputs[index];
  const bool isWeight = input->constant && input->constant.size() >= kLeastHalfWeight;
  return node.is("BitCast") || node.is("Cast") || node.hasTrait(kReadsOnlyShape) ||
         (isWeight && node.hasTrait(kTakesQuantized) && (index > 0 || node.is("Gather")));
}

/// Some float32 models store their weights in halves, and cast them. Those that were too many to fold need no
/// cast.
Value* halfWeightBehind(const Value* value) {
  if (value == nullptr || value->producer == nullptr || !value->producer->is("Cast") ||
      value->dtype != DType::Float32)
    return nullptr;
  Value* source = value->producer->input(0);
  return isHalf(source) && source->constant && source->constant.size() >= kLeastHalfWeight ? source : nullptr;
}

void widenInputs(Node& node, Values& halves) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Value* input = node.inputs[i];
    if (Value* weight = i > 0 && node.hasTrait(kTakesQuantized) ? halfWeightBehind(input) : nullptr) {
      node.setInput(static_cast<int>(i), weight);
      halves.push_back(weight);
      continue;
    }
    if (!isHalf(input)) continue;
    halves.push_back(input);
    // What the model gives, and what is read as bits, must be rounded to the dtype that it had.
    const bool isSeen = &node == node.graph->model->main().end || node.is("BitCast");
    if (isSeen || !takesHalf(node, i))
      node.setInput(static_cast<int>(i), castBefore(node, input, isSeen ? *input->dtype : DType::Float32));
  }
}

}  // namespace

void inferTypes(const Node& node) {
  inferFromTraits(node);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::optional<DType> dtype = outputDType(node, static_cast<int>(i));
    if (dtype && node.outputs[i] != nullptr) node.outputs[i]->dtype = dtype;
  }
}

Value* castBefore(Node& place, Value* value, DType dtype) {
  int dataType = 1;
  while (findDType(dataType) != dtype) ++dataType;
  Value* cast = insertBefore(place, "Cast", {value}).set("to", dataType).output();
  cast->dtype = dtype;
  cast->shape = value->shape;
  return cast;
}

/// Every use of a half-precision value gets a cast. Inference then shows which of them have nothing left to
/// do.
bool widenHalves(Model& model) {
  Values halves;
  forEachNode(model.main(), [&halves](Node& node) { widenInputs(node, halves); });
  for (const auto& graph : model.graphs)
    if (!graph->end->isErased) widenInputs(*graph->end, halves);
  for (Value* value : halves)
    if (!value->constant && std::ranges::count(model.main().inputs, value) == 0) value->dtype.reset();
  return !halves.empty();
}

}  // namespace smolder::onnx
