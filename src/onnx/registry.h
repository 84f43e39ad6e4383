// How a file of src/onnx lists its operators. graph/operator.h explains the fields.
//
//   SMOLDER_OPERATORS(kActivations) = {
//       {"Relu", unary<ops::relu>, "", kElementwise},
//       {"Elu", [](Call& c) { return ops::elu(c[0], c.number("alpha", 1)); }, "alpha", kElementwise},
//       {"Softmax", flatSoftmax, "axis", kKeepsDType | kKeepsShape},
//       {"Softmax", softmax, "axis", kKeepsDType | kKeepsShape, 13},
//   };
#pragma once

#include "graph/call.h"

/// The linker joins all such tables into one, so there is no list of them, and no code runs to register one.
#define SMOLDER_OPERATORS(table)                                                            \
  [[gnu::used, gnu::retain, gnu::section("onnx_operators"), clang::no_sanitize("address")]] \
  alignas(4) constexpr ::smolder::graph::Operator table[]

namespace smolder::onnx {

using namespace graph;  // NOLINT(google-build-using-namespace): operators are written in its terms.

/// The entry for a version of the operator's domain, or null.
const Operator* findOperator(std::string_view name, int version);
const Operator& newestOperator(Key name);

/// The dtype that holds a `TensorProto.DataType`. Integers of 4 or 2 bits are held one to a byte, as int8 or
/// uint8. Strings, complex numbers and floats of 8 bits or fewer are refused.
DType dtypeOf(int dataType);
/// The same, with nothing for those that it refuses.
std::optional<DType> findDType(int dataType);

}  // namespace smolder::onnx
