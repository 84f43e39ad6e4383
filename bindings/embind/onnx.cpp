// None of these may be called before bindings/js/onnx has loaded the code behind them.
#include <emscripten/em_js.h>

#include <cstddef>

#include "bind.h"
#include "graph/serialize.h"
#include "onnx/load/session.h"
#include "ops/gemm/panels.h"

// clang-format off
EM_JS(int, tellOnnxHost, (const char* text, int first, int second), { return Module["onnxListener"](text, first, second); });
// clang-format on

namespace smolder::onnx {
namespace {

Tensors compileForHost(const Tensor& description) {
  return compile(description, [](const char* name, bool hasFired) {
    return tellOnnxHost(name, hasFired ? 1 : 0, 0) != 0;
  });
}

Tensors runForHost(const Tensor& description, const Tensors& feeds, Numbers outputs, Numbers stream,
                   bool isTimed) {
  const Observer tell = [](const Node& node, bool isResumed) {
    tellOnnxHost(node.op->name, isResumed ? 1 : 0, node.name);
  };
  return run(description, feeds, outputs, stream, isTimed ? tell : nullptr);
}

double isBuiltForHost(const Tensor& description) { return isBuilt(description) ? 1 : 0; }

}  // namespace
}  // namespace smolder::onnx

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(onnx) {
  bind<onnx::operatorAddress>("onnxOperator");
  bind<onnx::dtypeCode>("onnxDType");
  bind<onnx::isBuiltForHost>("onnxIsBuilt");
  bind<onnx::build, Quantized::Kept>("onnxBuild");
  bind<onnx::compileForHost>("onnxCompile");
  bind<onnx::needsInput>("onnxNeedsInput");
  bind<onnx::runForHost, Quantized::Kept>("onnxRun");
  bind<ops::matrixOfPanels>("onnxMatrixOfPanels");
  bind<onnx::drawCount>("onnxDrawCount");
  bind<onnx::failedNode>("onnxFailedNode");
  describeEnum<onnx::WeightUse>();
  describeConstant("ATTRIBUTES_OFFSET", offsetof(graph::Operator, attributes));
  describeConstant("NEW_MARKER", static_cast<int>(graph::Marker::New));
  describeConstant("ABSENT_MARKER", static_cast<int>(graph::Marker::Absent));
}

}  // namespace smolder::binding
