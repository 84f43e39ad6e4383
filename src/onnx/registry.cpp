#include "onnx/registry.h"

// The linker defines these around the section that holds every table.
extern "C" const smolder::graph::Operator __start_onnx_operators[];  // NOLINT(bugprone-reserved-identifier)
extern "C" const smolder::graph::Operator __stop_onnx_operators[];   // NOLINT(bugprone-reserved-identifier)

namespace smolder::onnx {
namespace {

const Operator* findNewest(FunctionRef<bool(std::string_view)> matches, int version) {
  const Operator* found = nullptr;
  for (const Operator* op = __start_onnx_operators; op != __stop_onnx_operators; ++op)
    if (op->since <= version && (found == nullptr || op->since > found->since) && matches(op->name))
      found = op;
  return found;
}

}  // namespace

const Operator* findOperator(std::string_view name, int version) {
  return findNewest([name](std::string_view other) { return other == name; }, version);
}

const Operator& newestOperator(Key name) {
  // Passes ask for the same few, thousands of times.
  static const Operator* recent[61];
  const Operator*& op = recent[name.hash % std::size(recent)];
  if (op == nullptr || Key(std::string_view(op->name)) != name)
    op = findNewest([name](std::string_view other) { return Key(other) == name; }, kNewestVersion);
  if (op == nullptr) fail(Fault::Format, "a pass needs an operator that is missing");
  return *op;
}

DType dtypeOf(int dataType) {
  const std::optional<DType> dtype = findDType(dataType);
  if (!dtype)
    fail(Fault::Format,
         "data type {} is not supported: strings, complex numbers and floats of under 16 bits are not",
         dataType);
  return *dtype;
}

std::optional<DType> findDType(int dataType) {
  switch (dataType) {
    case 1: return DType::Float32;
    case 2:
    case 21:
    case 25: return DType::Uint8;
    case 3:
    case 22:
    case 26: return DType::Int8;
    case 4: return DType::Uint16;
    case 5: return DType::Int16;
    case 6: return DType::Int32;
    case 7: return DType::Int64;
    case 9: return DType::Bool;
    case 10: return DType::Float16;
    case 11: return DType::Float64;
    case 12: return DType::Uint32;
    case 13: return DType::Uint64;
    case 16: return DType::Bfloat16;
    default: return std::nullopt;
  }
}

}  // namespace smolder::onnx
